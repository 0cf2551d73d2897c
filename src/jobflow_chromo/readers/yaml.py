"""Read a YAML file of settings."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from jobflow_chromo.readers.text import read_text
from jobflow_chromo.schemas.errors import InputError

MOST_CHARACTERS = 64_000
MOST_DEPTH = 20


def read_yaml(path: Path, secret: bool = False) -> dict[str, Any]:
    """Return the mapping in a file, or raise `InputError` with the line and the cause.

    The cause may quote the file, so it is left out for one that is `secret`.
    """
    text = read_text(path)
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"{path}: longer than the limit of {MOST_CHARACTERS:,} characters")
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MOST_DEPTH
    try:
        settings = yaml.load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", error)
        cause = "not valid YAML" if secret else cause
        raise InputError(f"{path}{f', line {mark.line + 1}' if mark else ''}: {cause}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path}: expected lines of the form 'key: value'")
    return settings
