"""Read a user's file, within a size limit."""

import logging
import os
import re
from pathlib import Path

from bs4 import UnicodeDammit

from jobflow_chromo.schemas.errors import InputError

MAX_FILE_MB = 200

_FILE_NAME = re.compile(r"\.(xyz|sdf|mol2?|pdb|cif|smi|txt|[ct]sv|xlsx?|gjf|log|out)$|^[./~]", re.I)

# It warns of an empty or a binary file, which gets a message of ours.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def names_a_file(text: str) -> bool:
    """Say whether what a user typed is a file, even a missing one, and not a SMILES."""
    return bool(_FILE_NAME.search(text)) or os.path.isfile(text)  # noqa: PTH113 (a long SMILES)


def read_bytes(path: Path, max_mb: int = MAX_FILE_MB) -> bytes:
    """Return a file's contents; raise `InputError` if it is unreadable or too large."""
    try:
        with path.open("rb") as file:
            data = file.read(max_mb * 2**20 + 1)
    except OSError as error:
        raise InputError(f"{path}: {str(error.strerror).lower()}") from error
    if len(data) > max_mb * 2**20:
        raise InputError(f"{path}: larger than the limit of {max_mb} MB")
    return data


def read_text(path: Path, max_mb: int = MAX_FILE_MB) -> str:
    """Return a text file's contents: UTF-8, or UTF-16 or Windows-1252 as Excel saves them."""
    data = read_bytes(path, max_mb)
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{path}: not a text file; save it as UTF-8 text")
    return text
