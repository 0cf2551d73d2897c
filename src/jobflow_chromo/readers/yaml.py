"""Read a YAML file of settings."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from jobflow_chromo.schemas.errors import InputError

MOST_BYTES = 65_536
MOST_DEPTH = 20


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the mapping in a file, or raise `InputError` with the line and the cause."""
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MOST_DEPTH
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InputError(f"{path}: larger than the limit of {MOST_BYTES} bytes")
        settings = yaml.load(content)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", error)
        raise InputError(f"{path}{f', line {mark.line + 1}' if mark else ''}: {cause}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path}: expected lines of the form 'key: value'")
    return settings
