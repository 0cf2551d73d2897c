"""Read a YAML file of settings."""

import re
import warnings
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from jobflow_chromo.readers.text import read_text
from jobflow_chromo.schemas.errors import InputError

MOST_CHARACTERS = 64_000
MOST_DEPTH = 20
MOST_VALUES = 100_000
"""Keys, values and lists, counting anew all that each alias stands for."""

_TOO_DEEP = f"nested past the limit on depth, {MOST_DEPTH} levels"
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
_HINTS = {
    "found character '\\t'": "indent with spaces, not tabs",
    "found undefined alias": "put quotation marks around a value that starts with *",
}


def read_yaml(path: Path, secret: bool = False) -> dict[str, Any]:
    """Return the mapping in a file, or raise `InputError` with the line and the cause.

    The cause may quote the file, so it is left out for one that is `secret`.
    """
    text = read_text(path)
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"{path}: longer than the limit of {MOST_CHARACTERS:,} characters")
    if not secret:
        text = text.replace("\N{NO-BREAK SPACE}", " ")  # As pasted from a web page.
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MOST_DEPTH
    try:
        with warnings.catch_warnings(action="ignore"):
            if not isinstance(root := yaml.compose(text), MappingNode):
                raise InputError(f"{path}: expected lines of the form 'key: value'")
            _check_expansion(path, root)
            if not secret:
                _check_commas(path, root)
            return dict(yaml.constructor.construct_document(root))
    except InputError:
        raise
    # Dates, tags and keys that Python can't make raise its own errors.
    except (YAMLError, ValueError, LookupError, TypeError, AssertionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = "not valid YAML" if secret else _cause(error)
        raise InputError(f"{path}{f', line {mark.line + 1}' if mark else ''}: {cause}") from None


def _cause(error: Exception) -> str:
    if isinstance(error, MaxDepthExceededError):
        return _TOO_DEEP
    if not (problem := getattr(error, "problem", None)):
        return getattr(error, "reason", f"a value can't be read ({error})")
    if problem.startswith("but "):
        return f"{getattr(error, 'context', '')}, {problem}"
    return "; ".join([problem, *(hint for key, hint in _HINTS.items() if problem.startswith(key))])


def _children(node: Node) -> list[Node]:
    if isinstance(node, MappingNode):
        return list(chain.from_iterable(node.value))
    return [] if isinstance(node, ScalarNode) else node.value


def _check_expansion(path: Path, root: Node) -> None:
    """Hold the limits on size and depth through aliases too, before anything is built."""
    count, level = 0, [root]
    for _ in range(MOST_DEPTH):
        count += len(level)
        level = list(islice(chain.from_iterable(map(_children, level)), MOST_VALUES))
        if count + len(level) > MOST_VALUES:
            raise InputError(
                f"{path}: its aliases expand to more than the limit of {MOST_VALUES:,} values"
            )
    if level:
        raise InputError(f"{path}: {_TOO_DEEP}")


def _check_commas(path: Path, node: Node, key: str = "") -> None:
    """Refuse ``0,5``; between brackets only if other separators there are followed by a space."""
    children = _children(node)
    written = [node.value] if isinstance(node, ScalarNode) and not node.style else []
    joined = [
        f"{one.value},{other.value}"
        for one, other in pairwise(children)
        if other.start_mark.index == one.end_mark.index + 1
    ]
    if len(joined) < len(children) - 1:
        written += joined
    if number := next(filter(_DECIMAL_COMMA.fullmatch, written), None):
        raise InputError(
            f"{path}, line {node.start_mark.line + 1}: {number} in {key or 'it'} is ambiguous; "
            "write a decimal point, or a space after a comma between two numbers"
        )
    if isinstance(node, MappingNode):
        for name, value in node.value:
            _check_commas(path, value, f"{key}.{name.value}".removeprefix("."))
    else:
        for child in children:
            _check_commas(path, child, key)
