from pathlib import Path

import pytest

from jobflow_chromo.readers.yaml import read_yaml
from jobflow_chromo.schemas.errors import InputError

CLEAN = "a: {low: 0.5, range: [1, 5]}\nb:\n  low: 0.5\n  range: [1, 5]\n"


def yaml(text, encoding="utf-8", secret=False):
    Path("c.yaml").write_bytes(text.encode(encoding))
    return read_yaml(Path("c.yaml"), secret)


def multiplying(first, form):
    lines = [f"a{n + 1}: &a{n + 1} " + form.replace("*", f"*a{n}") for n in range(9)]
    return "\n".join([f"a0: &a0 {first}", *lines])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN.replace(" ", "\xa0"), "cp1252"),
        (CLEAN.replace(", ", ","), "utf-8"),
        ("a: &same {low: 0.5, range: [1, 5]}\nb: {<<: *same}", "utf-8"),
    ],
)
def test_saved_forms_give_the_same_settings(text, encoding):
    assert yaml(text, encoding) == {key: {"low": 0.5, "range": [1, 5]} for key in "ab"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 0,5", "line 2: 0,5 in b is ambiguous"),
        ("a: [1,5, 3,5]", "line 1: 1,5 in a is ambiguous"),
        ("a: {x: {good: 0,1}}", "line 1: 0,1 in a.x is ambiguous"),
        ("a:\n\tb: 1", "line 2: .*not tabs"),
        ("a: *c1ccccc1", "line 1: .*quotation marks"),
        ("a: 1\n---\nb: 2", "line 2: expected a single document"),
        ("a: 2024-13-01", "month must be"),
        ("a: " + "[" * 30, "line 1: nested past the limit on depth, 20"),
        ("a: &a [*a]", "nested past the limit on depth, 20"),
        (multiplying("[1]", "[*, *, *, *]"), "aliases expand"),
        (multiplying("{x: 1}", "{<<: [*, *, *, *]}"), "aliases expand"),
        ("#" * 64_001, "64,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        yaml(text)


def test_a_password_is_taken_as_written_and_never_quoted():
    assert yaml("a: 12,34\nb: x\xa0y", secret=True) == {"a": "12,34", "b": "x\xa0y"}
    with pytest.raises(InputError, match=r"^c\.yaml: not valid YAML$"):
        yaml("password: !!int s3cr3t", secret=True)
