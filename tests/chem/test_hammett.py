from itertools import product

import pytest
from rdkit import Chem

from jobflow_chromo.chem.hammett import DEPTHS, GROUPS, derivatives
from jobflow_chromo.chem.ligands import Ligand, builtin_ligands
from jobflow_chromo.learn.complex_space import ComplexSpace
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


def test_count_equals_enumeration():
    # dmbpy is a derivative of bpy, and shares derivatives with 4-methyl-bpy; en has none.
    half = Ligand.from_smiles("Cc1ccnc(c1)-c1ccccn1")
    ligands = [half, *(NAMED[name] for name in ("bpy", "dmbpy", "en", "pyox"))]
    space = ComplexSpace(ligands, metals=["Fe(II)"])
    base = {Chem.CanonSmiles(space.candidate(index).smiles) for index in range(len(space))}
    groups = ("C", "F", "C1CC1")
    listed = {substituted(*case) for case in product(base, DEPTHS, groups)}
    assert space.count_derivatives(groups) == len(listed - base) < len(space) * 9
    assert ComplexSpace(ligands).count_derivatives(groups) == 2 * len(listed - base)


def test_bipyridine_has_thirty_derivatives_and_para_methyl_is_one():
    assert list(derivatives(NAMED["bpy"], 5, ["C"])) == [NAMED["dmbpy"]]
    assert ComplexSpace([NAMED["bpy"]], ["Fe(II)"]).count_derivatives() == 30 == 3 * len(GROUPS)


@pytest.mark.parametrize("group", ["NO2", "", "[O-]"])
def test_bad_groups_are_refused(group):
    with pytest.raises(InputError, match="substituent"):
        ComplexSpace([NAMED["bpy"]]).count_derivatives([group])
