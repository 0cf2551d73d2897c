import json

import numpy as np
import pytest
from fireworks.utilities.fw_serializers import recursive_dict
from monty.json import MontyDecoder, jsanitize

from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.chem.ligands import Ligand, builtin_ligands
from jobflow_chromo.learn.complex_space import ComplexSpace
from jobflow_chromo.schemas.errors import InputError

BUILTIN = builtin_ligands()
MIXED = [
    Ligand.from_smiles("NCCN", name="en"),
    Ligand.from_smiles("NCC(=O)[O-]", name="my ligand (1)"),
    Ligand.from_smiles("NCCP", name="my ligand (1)"),
    Ligand.from_smiles("CC(N)CN"),
    Ligand.from_smiles("NCCCN"),
]


def members(space):
    return [space.candidate(index) for index in range(len(space))]


def test_indices_decode_to_distinct_complexes_and_back():
    space = ComplexSpace(MIXED, metals=("Ru(II)", "Ir(III)"))
    found = members(space)
    assert len({one.smiles for one in found}) == len({one.id for one in found}) == 2 * 5**2
    assert [space.index(Complex.from_smiles(one.smiles)) for one in found] == list(range(50))
    assert found[0].id == "Ru(II)(en)3"
    assert found[29].id.startswith("Ir(III)(en)2(C3H10N2~")
    for index in (-1, 50):
        with pytest.raises(IndexError):
            space.candidate(index)


def test_ids_and_features_do_not_depend_on_the_order_of_ligands():
    def described(space):
        rows = space.features(np.arange(len(space))).tolist()
        return {one.id: (one.smiles, rows[one.index]) for one in members(space)}

    assert described(ComplexSpace(MIXED)) == described(ComplexSpace(MIXED[::-1]))


def test_features_do_not_depend_on_the_chunk():
    space = ComplexSpace(BUILTIN)
    indices = np.random.default_rng(0).integers(len(space), size=2500)
    rows = space.features(indices)
    assert (rows.dtype, rows.shape) == (np.float32, (2500, len(space.feature_names)))
    assert np.array_equal(rows[2000:], space.features(indices[2000:]))
    assert space.features(indices[:0]).shape == (0, rows.shape[1])
    assert (rows.std(axis=0) > 0).all()


@pytest.mark.parametrize("serialize", [recursive_dict, lambda one: jsanitize(one, strict=True)])
def test_serialisation_is_compact_and_exact(serialize):
    space = ComplexSpace([*BUILTIN, *MIXED[3:4]], metals=["Ir(III)"])
    text = json.dumps(serialize({"space": space}))
    restored = MontyDecoder().decode(text)["space"]
    assert restored == space
    assert [one.name for one in restored.ligands] == [one.name for one in space.ligands]
    assert len(text) < 50 * len(space.ligands)


@pytest.mark.parametrize(
    ("ligands", "metals", "message"),
    [
        ([], ["Fe(II)"], "at least one ligand"),
        (MIXED, [], "at least one metal"),
        (MIXED * 2, ["Fe(II)"], "more than once"),
        (MIXED, ["Fe(II)", "fe(II)"], "more than once"),
        (MIXED, ["iron"], "not a metal"),
    ],
)
def test_bad_spaces_are_refused(ligands, metals, message):
    with pytest.raises(InputError, match=message):
        ComplexSpace(ligands, metals)
