from itertools import combinations

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem import rdDetermineBonds
from tblite.interface import Calculator

from jobflow_chromo.chem.builder import BuildError, build_complex
from jobflow_chromo.chem.chelates import chelate_conformers
from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.chem.geometry_checks import check_geometry
from jobflow_chromo.chem.ligands import Ligand, builtin_ligands

BUILTIN = builtin_ligands(max_heavy_atoms=30)
NAMED = {ligand.name: ligand for ligand in BUILTIN}


def build(*names, metal="Fe(II)"):
    return build_complex(
        Complex(metal, tuple(NAMED.get(n) or Ligand.from_smiles(n) for n in names))
    )


def perceived(molecule):
    """Let RDKit find the ligands' bonds from the coordinates alone."""
    lines = molecule.to(fmt="xyz").splitlines()[3:]
    mol = Chem.MolFromXYZBlock("\n".join([str(len(lines)), "", *lines, ""]))
    rdDetermineBonds.DetermineConnectivity(mol, useVdw=True, covFactor=1.2)
    return mol


def trans_pairs(molecule):
    return sorted(
        "".join(sorted(molecule[i].species_string for i in pair))
        for pair in combinations(molecule.properties["donors"], 2)
        if molecule.get_angle(pair[0], 0, pair[1]) > 140
    )


def test_every_builtin_ligand_builds_intact():
    for ligand in BUILTIN:
        molecule = build(*[ligand.name] * 3)
        assert molecule.charge == 2 + 3 * ligand.charge
        assert molecule.spin_multiplicity == 1
        assert len(trans_pairs(molecule)) == 3, ligand.name
        bonds = perceived(molecule).GetNumBonds()
        assert bonds == 3 * Chem.AddHs(ligand.mol).GetNumBonds(), ligand.name
        assert check_geometry(molecule, molecule) is None


@pytest.mark.parametrize(
    ("names", "isomer", "trans"),
    [
        (["ppy"] * 3, "Δ-fac", ["CN"] * 3),
        (["ppy", "ppy", "acac"], "Δ-trans-N", ["CO", "CO", "NN"]),
        (["gly", "gly", "dmpe"], "Δ-trans-O", ["NP", "NP", "OO"]),
        (["acac", "acac", "ppy"], "Δ", ["CO", "NO", "OO"]),
        (["acac", "en", "dhpe"], "Δ", ["NO", "NP", "OP"]),
    ],
)
def test_isomer_rule(names, isomer, trans):
    molecule = build(*names, metal="Ir(III)")
    assert (molecule.properties["isomer"], trans_pairs(molecule)) == (isomer, trans)


def test_delta_is_a_right_handed_helix():
    molecule = build("dab", "dab", "dab")
    ends = molecule.cart_coords[molecule.properties["donors"]].reshape(3, 2, 3)
    axis = np.cross(*(ends.sum(axis=1)[:2]))
    for lower, upper in (sorted(pair, key=axis.dot) for pair in ends):
        assert np.cross(lower, upper) @ axis > 0


@pytest.mark.parametrize("smiles", ["C[C@H](N)C(=O)[O-]", "C[C@@H](N)C(=O)[O-]", "CC(N)C(=O)[O-]"])
def test_stereocentres_are_as_written_and_alike_in_every_copy(smiles):
    mol = perceived(molecule := build(smiles, smiles, smiles))
    signs = set()
    for centre, *arms in mol.GetSubstructMatches(Chem.MolFromSmarts("[#6](~[#7])(~[#6D3])~[#6D4]")):
        positions = molecule.cart_coords[1:]
        signs.add(np.linalg.det(positions[arms] - positions[centre]) > 0)
    # Seen from the hydrogen, N → COO → CH3 runs clockwise in L-alanine.
    assert signs in {"@": [{True}], "@@": [{False}], "": [{False}, {True}]}["@" * smiles.count("@")]


def test_same_complex_same_coordinates():
    first = build("en", "en", "NCC(=O)[O-]")
    chelate_conformers.cache_clear()
    second = build("[O-]C(=O)CN", "C(N)CN", "C(CN)N")
    assert np.array_equal(first.cart_coords, second.cart_coords)


@pytest.mark.parametrize(("metal", "measured"), [("Fe(II)", 1.97), ("Ru(II)", 2.06)])
def test_tris_bipyridine_is_near_its_crystal_structure(metal, measured):
    molecule = build("bpy", "bpy", "bpy", metal=metal)
    donors = molecule.properties["donors"]
    assert molecule.distance_matrix[0, donors] == pytest.approx([measured] * 6, abs=0.06)
    assert molecule.get_angle(donors[0], 0, donors[1]) == pytest.approx(81, abs=5)


def test_forces_on_a_built_complex_are_small():
    molecule = build("gly", "gly", "pyimine", metal="Co(III)")
    numbers = np.array(molecule.atomic_numbers)
    calculator = Calculator("GFN2-xTB", numbers, molecule.cart_coords / 0.529177, charge=1)
    calculator.set("verbosity", 0)
    assert np.sqrt(np.mean(calculator.singlepoint()["gradient"] ** 2)) < 0.025


@pytest.mark.parametrize(
    "smiles",
    [
        "CC(c1ccc[n-:1]1)=[N:1]c1c(C(C)C)cccc1C(C)C",
        "c1ccc(-[p:1]2c3ccccc3c3ccccc32)c([S-:1])c1",
        "[NH2:1]CCCCCC[NH2:1]",
        "Fc1c([F:1])c([S-:1])ccc1",
    ],
)
def test_awkward_ligands_build(smiles):
    assert len(trans_pairs(build(smiles, smiles, "en"))) == 3


def test_ligands_too_bulky_to_fit_are_refused():
    bulky = "C[Si](C)(C)[C-:1]([Si](C)(C)C)[Si](C)(C)[N:1](C(C)(C)C)C(C)(C)C"
    with pytest.raises(BuildError, match="don't fit around the metal"):
        build(bulky, bulky, bulky, metal="Co(III)")


def test_donors_that_cannot_reach_one_metal_are_refused():
    with pytest.raises(BuildError, match="can't close a chelate ring"):
        build("c1c[n:1]cc[n:1]1", "en", "en")
