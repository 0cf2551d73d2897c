from itertools import product

import numpy as np
import pytest
from rdkit import Chem

from jobflow_chromo.chem.builder import build_complex
from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.chem.hammett import DEPTHS
from jobflow_chromo.chem.ligands import Ligand, builtin_ligands
from jobflow_chromo.learn.complex_space import ComplexSpace
from jobflow_chromo.learn.hammett_space import HammettSpace
from jobflow_chromo.schemas.errors import InputError

NAMED = {ligand.name: ligand for ligand in builtin_ligands()}


def substituted(smiles, depth, group):
    """Substitute on the graph of a whole complex."""
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    [metal] = [atom for atom in mol.GetAtoms() if atom.GetDegree() == 6]
    donors = {atom.GetIdx() for atom in metal.GetNeighbors()}
    rings = {i for ring in Chem.GetSymmSSSR(mol) if donors & set(ring) for i in ring}
    distance = Chem.GetDistanceMatrix(mol)[metal.GetIdx()]
    for atom in mol.GetAtoms():
        on_ring = atom.GetNeighbors()[0].GetIdx() in rings
        if atom.GetSymbol() == "H" and on_ring and distance[atom.GetIdx()] == depth:
            atom.SetAtomicNum(0)
    query, replacement = Chem.MolFromSmarts("[#0]"), Chem.MolFromSmiles(group)
    [mol] = Chem.ReplaceSubstructs(mol, query, replacement, replaceAll=True)
    return Chem.CanonSmiles(Chem.MolToSmiles(mol))


# dmbpy is a derivative of bpy, and shares derivatives with 4-methyl-bpy; en has none.
HALF = Ligand.from_smiles("Cc1ccnc(c1)-c1ccccn1")
BASE = ComplexSpace([HALF, *(NAMED[name] for name in ("bpy", "dmbpy", "en", "pyox"))])
SPACE = HammettSpace(BASE, ("C", "F", "C1CC1"))


def listed(indices):
    return [Chem.CanonSmiles(SPACE.candidate(index).smiles) for index in indices]


def derived(parents):
    return {substituted(*case) for case in product(listed(parents), DEPTHS, SPACE.groups)}


def test_the_members_are_the_base_and_then_each_enumerated_derivative_once():
    base, everything = range(len(BASE)), range(len(SPACE))
    assert [SPACE.candidate(index) for index in base] == [BASE.candidate(index) for index in base]
    assert sorted(listed(everything)) == sorted(derived(base) | set(listed(base)))
    assert len({SPACE.candidate(index).id for index in everything}) == len(SPACE) < 10 * len(BASE)
    with pytest.raises(IndexError):
        SPACE.candidate(len(SPACE))


@pytest.mark.parametrize("parents", [[], [18], [1, 7, 33, 49]])
def test_children_are_the_parents_derivatives(parents):
    expected = derived(parents) - set(listed(range(len(BASE))))
    assert sorted(listed(SPACE.children(np.array(parents, dtype=int)))) == sorted(expected)


def test_a_members_smiles_gives_back_its_index_and_features():
    indices = np.arange(0, len(SPACE), 7)
    found, rows = zip(*(SPACE.describe(SPACE.candidate(i).smiles) for i in indices), strict=True)
    assert list(found) == indices.tolist()
    assert np.array(rows) == pytest.approx(SPACE.features(indices), rel=1e-5, abs=1e-4)


def test_a_complex_with_two_different_groups_is_no_member():
    fluoro = Ligand.from_smiles("Fc1ccnc(c1)-c1cc(F)ccn1")
    assert SPACE.describe(Complex("Fe(II)", (fluoro, fluoro, NAMED["en"])).smiles)[0] > len(BASE)
    assert SPACE.describe(Complex("Fe(II)", (fluoro, fluoro, NAMED["bpy"])).smiles)[0] is None


def test_bipyridine_has_thirty_derivatives_and_cn_is_the_nitrile():
    space = HammettSpace(ComplexSpace([NAMED["bpy"]], ["Fe(II)"]))
    named = {space.candidate(index).id: space.candidate(index).smiles for index in range(1, 31)}
    assert len(space) == 31
    built = build_complex(Complex.from_smiles(named["Fe(II)(bpy-5CN)3"]))
    assert built.composition.as_dict() == {"Fe": 1, "C": 36, "H": 18, "N": 12}


def test_ligands_without_ring_hydrogens_have_no_derivatives():
    space = HammettSpace(ComplexSpace([NAMED["en"], NAMED["ox"]]))
    assert len(space) == len(space.features(np.arange(8))) == 8
    assert len(space.children(np.arange(8))) == 0


def test_it_is_restored_from_its_recipe():
    assert HammettSpace.from_dict(SPACE.as_dict()).candidate(99) == SPACE.candidate(99)


@pytest.mark.parametrize("group", ["OMe", "", "[O-]"])
def test_bad_groups_are_refused(group):
    with pytest.raises(InputError, match="substituent"):
        HammettSpace(BASE, [group])
