from pathlib import Path

import numpy as np
import pytest
from rdkit import Chem

from jobflow_chromo import InputError, LookupEvaluator, TableSpace
from jobflow_chromo.chem.organic import orbital_features
from jobflow_chromo.learn import chunk_cache

ROWS = [("pyridine", "n1ccccc1", 1.5), ("x", "OCC", 2.5), ("x", "C=C", 3.5), ("again", "CCO", 9.5)]


def write_sdf(path):
    with Chem.SDWriter(path) as writer:
        for name, smiles, value in ROWS:
            mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
            mol.SetProp("_Name", name)
            mol.SetProp("Gap EV", str(value))
            writer.write(mol)


def look_up(path, smiles):
    lookup = LookupEvaluator(path, ["gap_ev"])
    return lookup.make.original(lookup, smiles)


@pytest.mark.parametrize("name", ["m.csv", "m.smi", "m.sdf", "windows.SDF"])
def test_every_format_gives_the_same_distinct_molecules(name):
    Path("m.csv").write_text(
        "Title\n\nName;SMILES;gap_ev\n"
        + "\n".join(f"{n};{s};{v}".replace(".", ",") for n, s, v in ROWS)
    )
    Path("m.smi").write_text("\n".join(f"{s} {n}" for n, s, _ in ROWS))
    write_sdf("m.sdf")
    Path("windows.SDF").write_text(Path("m.sdf").read_text() + "\n\n", "utf-8-sig", newline="\r\n")
    space = TableSpace(name)
    assert (list(space.indices), space.rejected) == (["c1ccncc1", "CCO", "C=C"], {})
    assert [space.candidate(index).id for index in range(3)] == ["pyridine", "x~2", "x~3"]
    if name != "m.smi":
        assert look_up(name, "C(C)O").properties == {"gap_ev": 2.5}
        assert look_up(name, "CCC").reason == "it isn't in the table"


def test_bad_rows_are_named_and_left_out(caplog):
    Path("m.csv").write_text("smiles\nC(C\nCC\n*C\nCC O\nCCé\n" + "C" * 251)
    space = TableSpace("m.csv")
    assert (len(space), list(space.rejected)) == (1, [2, 4, 5, 6, 7])
    assert "5 left out (row 2: 'C(C' is not a valid SMILES" in caplog.text
    Path("m.csv").write_text("smiles\nC(C\n")
    with pytest.raises(InputError, match=r"no usable molecule in 1 rows \(row 2"):
        TableSpace("m.csv")


def test_a_worker_notices_a_changed_file_but_not_another_column():
    Path("m.csv").write_text("smiles\nCC\n")
    stored = TableSpace("m.csv").as_dict()
    Path("m.csv").write_text("smiles,note\nCC,cheap\n")
    assert len(TableSpace.from_dict(stored)) == 1
    Path("m.csv").write_text("smiles\nCCC\n")
    with pytest.raises(InputError, match="changed since"):
        len(TableSpace.from_dict(stored))


def test_features_are_computed_once_in_parallel_and_outlive_a_cleared_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(chunk_cache, "_CHUNK", 3)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    smiles, indices = ["C=C" * n for n in range(1, 11)], np.array([9, 0, 4, 9, 2])
    expected = orbital_features([smiles[index] for index in indices])
    assert chunk_cache.ChunkCache(orbital_features, smiles)[indices] == pytest.approx(expected)
    written = {file: file.stat().st_ino for file in tmp_path.rglob("*.npz")}
    again = chunk_cache.ChunkCache(orbital_features, smiles)
    assert len(written) == 4
    assert written == {file: file.stat().st_ino for file in tmp_path.rglob("*.npz")}
    for file in written:
        file.unlink()
    assert again[indices] == pytest.approx(expected)
    assert again[indices[:0]].shape == (0, expected.shape[1])


def test_only_a_long_list_of_asked_molecules_is_cached(monkeypatch, tmp_path):
    Path("m.smi").write_text("CCO\nC=C")
    space, asked = TableSpace("m.smi"), ["C\udcff", "C=CC=C", "C(C", "OCC", "c1ccccc1"]
    assert len(space) == 2
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache := tmp_path / "cache"))
    direct = space.describe_all(asked)
    assert not cache.exists()
    monkeypatch.setattr(chunk_cache, "_CHUNK", 3)
    for found in (direct, space.describe_all(asked)):
        assert [isinstance(one, InputError) for one in found] == [True, False, True, False, False]
        assert [found[place][0] for place in (1, 3, 4)] == [None, 0, None]
        assert found[3][1] == pytest.approx(orbital_features(["CCO"])[0])
    assert cache.exists()
