"""A user's list of molecules, as a space or as known results."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from jobflow_chromo.chem.organic import canonical_or_reason
from jobflow_chromo.learn.chunk_cache import ChunkCache, digest_of
from jobflow_chromo.learn.molecule_space import Descriptors, MoleculeSpace
from jobflow_chromo.readers.molecules import read_molecules
from jobflow_chromo.readers.tables import column_key
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.records import Candidate

_NAMES = ("name", "id", "identifier")
_MOST_SHOWN = 5


class Listing(NamedTuple):
    """The distinct molecules of a file, each from the first row that has it.

    Attributes
    ----------
    indices
        Each one's canonical SMILES and place.
    smiles, ids, numbers
        Its SMILES as written, its name, and its values in the columns asked for.
    rejected
        The reason for each row that holds no molecule, by the row's number.
    digest
        Changes when any of the molecules or numbers do.
    """

    indices: dict[str, int]
    smiles: list[str]
    ids: list[str]
    numbers: dict[str, list[float | None]]
    rejected: dict[int, str]
    digest: str


def listing(location: str, columns: tuple[str, ...] = (), digest: str = "") -> Listing:
    """Read a file, or recall it. With a `digest`, refuse one that no longer has that."""
    path = Path(location)
    stamp = (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None
    found = _read(path, columns, stamp)
    if digest not in ("", found.digest):
        raise InputError(f"{path}: it has changed since the campaign began")
    return found


@lru_cache(maxsize=4)
def _read(path: Path, columns: tuple[str, ...], stamp: object) -> Listing:
    table = read_molecules(path)
    whole = replace(
        table, rows=tuple(replace(r, problem="") if r.problem else r for r in table.rows)
    )
    numbers = {name: whole.numbers(name) for name in columns}
    written, places, rejected = table.text("smiles"), dict[str, int](), {}
    for place, smiles in enumerate(ChunkCache(canonical_or_reason, written)):
        if smiles.startswith("!"):
            rejected[table.rows[place].number] = table.rows[place].problem or smiles[1:]
        else:
            places.setdefault(smiles, place)
    if not places:
        first = "".join(f" (row {row}: {why})" for row, why in list(rejected.items())[:1])
        raise InputError(f"{path}: no usable molecule in {len(table.rows)} rows{first}")
    keys, kept = list(map(column_key, table.headings)), list(places.values())
    names = table.text(*[name for name in _NAMES if keys.count(name) == 1][:1])
    counts = Counter(names)
    ids = [
        name if counts[name] == 1 and name and "~" not in name else f"{name}~{place + 1}"
        for place, name in enumerate(names[place] for place in kept)
    ]
    smiles, numbers = (
        [written[p] for p in kept],
        {k: [v[p] for p in kept] for k, v in numbers.items()},
    )
    digest = digest_of([*smiles, *([repr(numbers)] if columns else ids)])
    indices = {one: index for index, one in enumerate(places)}
    return Listing(indices, smiles, ids, numbers, rejected, digest)


@dataclass
class TableSpace(MoleculeSpace):
    """The distinct molecules of a table, a ``.smi`` file or an SDF file.

    Only their SMILES and names are used. Rows that hold no molecule are logged and left out.

    Parameters
    ----------
    location
        The file.
    descriptors
        ``"orbitals"`` for a `MoleculeSurrogate`, or ``"paper"``.
    digest
        Of its molecules; set on creation, so that a change is noticed.
    """

    location: str
    descriptors: Descriptors = "orbitals"
    digest: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.location = str(Path(self.location).resolve())
        if self.digest:
            return
        self.digest = self._listing.digest
        if self.rejected:
            shown = [f"row {row}: {why}" for row, why in list(self.rejected.items())[:_MOST_SHOWN]]
            logging.getLogger(__name__).warning(
                "%s: %d left out (%s)", self.location, len(self.rejected), "; ".join(shown)
            )

    @cached_property
    def _listing(self) -> Listing:
        return listing(self.location, digest=self.digest)

    @property
    def indices(self) -> Mapping[str, int]:
        """Each member's canonical SMILES and index, in order."""
        return self._listing.indices

    @property
    def rejected(self) -> Mapping[int, str]:
        """The reason for each row that was left out, by the row's number."""
        return self._listing.rejected

    def candidate(self, index: int) -> Candidate:
        """Return a member. Its id is its name, with ``~`` and a number if that isn't unique."""
        return Candidate(
            index=index, id=self._listing.ids[index], smiles=self._listing.smiles[index]
        )
