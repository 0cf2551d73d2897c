from pathlib import Path

import pytest

from jobflow_chromo.readers.atomic import replacing


def test_a_file_changes_only_when_its_draft_is_whole():
    (path := Path("file")).write_bytes(b"old")
    with pytest.raises(TypeError), replacing(path) as file:
        file.writelines([b"half", None])
    assert (list(Path().iterdir()), path.read_bytes()) == ([path], b"old")
    with replacing(path) as file:
        file.write(b"new")
    assert (list(Path().iterdir()), path.read_bytes()) == ([path], b"new")
