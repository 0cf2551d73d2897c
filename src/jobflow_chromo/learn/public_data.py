"""The public tables of dyes, for those who retrain a model."""

from importlib.resources import files
from pathlib import Path

import pooch

SOURCE = (
    "https://raw.githubusercontent.com/learningmatter-mit/uvvisml/"
    "72b2a3ea391f39b8300cefeafd71cae340634740/uvvisml/data/"
)
CREDIT = (
    "Greenman, Green and Gómez-Bombarelli, doi:10.1039/d1sc05677h (MIT licence); Beard, Cole "
    "et al., doi:10.1038/s41597-019-0306-0; and Joung et al., doi:10.1038/s41597-020-00634-8"
)

_JOINED = {"measured.csv": "lambda_max_abs", "tddft.csv": "tddft_peak", "stda.csv": "jcole"}


def download_absorption_data(folder: Path | str, source: str = SOURCE) -> list[Path]:
    """Write ``measured.csv``, ``tddft.csv`` and ``stda.csv`` into a folder; return their paths.

    The downloads are checked against their checksums, and kept in this machine's cache.
    """
    return _download(folder, source, _JOINED)


def download_emitter_data(folder: Path | str, source: str = SOURCE) -> Path:
    """Write ``deep4chem.csv`` likewise."""
    return _download(folder, source, {"deep4chem.csv": "joung"})[0]


def _download(folder: Path | str, source: str, kinds: dict[str, str]) -> list[Path]:
    paths = [Path(folder, name) for name in kinds]
    downloads = pooch.create(pooch.os_cache("jobflow-chromo") / "uvvisml", source)
    with (files(__package__) / "public_data.txt").open() as registry:
        downloads.load_registry(registry)
    for path, kind in zip(paths, kinds.values(), strict=True):
        try:
            parts = [Path(downloads.fetch(name)) for name in downloads.registry if kind in name]
        except ValueError as error:  # A wrong checksum.
            raise OSError(str(error)) from None
        # The table reader skips the repeated headers.
        content = b"".join(part.read_bytes() for part in parts)
        if path.exists() and path.read_bytes() != content:
            raise FileExistsError(f"{path} is there already, and differs; move it away")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return paths
