import numpy as np
import pytest
from pymatgen.core import Molecule
from scipy.spatial.transform import Rotation

from jobflow_chromo.chem.builder import build_complex
from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.chem.geometry_checks import check_geometry
from jobflow_chromo.chem.ligands import Ligand

CORNERS = np.vstack([np.eye(3), -np.eye(3)])


def halide(lengths=2.0, directions=CORNERS, ligands="FFFFFF"):
    positions = np.reshape(lengths, (-1, 1)) * directions
    return Molecule(["Fe", *ligands], [[0, 0, 0], *positions])


def tris(smiles):
    return build_complex(Complex("Fe(II)", (Ligand.from_smiles(smiles),) * 3))


def moved(molecule, positions):
    return Molecule(molecule.species, positions)


def turned(vectors, axis, degrees):
    return Rotation.from_rotvec(np.radians(degrees) * axis / np.linalg.norm(axis)).apply(vectors)


def test_rigid_motion_and_expansion_pass_with_or_without_stated_donors():
    start = tris("NCCN")
    end = moved(start, turned(start.cart_coords * 1.08, np.ones(3), 77) + 5)
    assert check_geometry(start, end) is None
    assert check_geometry(moved(start, start.cart_coords), end) is None


def test_stated_donors_are_ignored_once_the_atoms_are_reordered():
    start = tris("NCCN")
    shuffled = Molecule.from_sites(start.sites[::-1], properties=start.properties)
    assert check_geometry(shuffled, shuffled) is None


@pytest.mark.parametrize(
    ("lengths", "message"),
    [
        ([2, 2, 2, 2, 2, 3.2], "donor F7 left the metal"),
        ([2.3, 2.3, 1.9, 1.9, 1.9, 1.9], "equatorial lengths spread over 0.4"),
        ([2.52, 1.5, 1.5, 2.52, 1.5, 1.5], "metal–donor lengths spread over 1.02"),
    ],
)
def test_bad_lengths(lengths, message):
    assert message in check_geometry(halide(), halide(lengths))


def test_jahn_teller_axis_and_larger_donors_pass():
    assert check_geometry(halide(), halide([2.4, 1.9, 1.9, 2.4, 1.9, 1.9])) is None
    mixed = halide([2.4, 2.4, 1.9, 1.9, 1.9, 1.9], ligands="PPFFFF")
    assert check_geometry(mixed, mixed) is None


@pytest.mark.parametrize(
    ("axis", "degrees", "message"),
    [([0, 0, 1], 30, None), ([0, 0, 1], 38, "off by 38°"), ([0, 1, 1], 30, "on average by 22")],
)
def test_angles(axis, degrees, message):
    directions = CORNERS.copy()
    directions[0] = turned(directions[0], np.array(axis), degrees)
    reason = check_geometry(halide(), halide(directions=directions))
    assert message in reason if message else reason is None


def test_changed_ligands():
    start = tris("NCCN")
    hydrogen = len(start) - 1
    positions = start.cart_coords.copy()
    positions[hydrogen] *= 3
    assert f"H{hydrogen + 1} broke" in check_geometry(start, moved(start, positions))

    def with_atoms(*extra):
        return Molecule([*halide().species, "O", "O"], [*halide().cart_coords, *extra])

    apart = with_atoms([5, 5, 5], [-5, 5, 5])
    assert "O8–O9 formed" in check_geometry(apart, with_atoms([5, 5, 5], [5, 5, 6.3]))
    assert "O8 became a seventh" in check_geometry(apart, with_atoms([1.3] * 3, [-5, 5, 5]))


def test_a_ligand_that_coils_up_fails():
    def with_chain(positions):
        return Molecule([*halide().species, *"C" * 24], [*halide().cart_coords, *positions + 9])

    angle = np.arange(24) * 0.25
    coil = 6 * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    line = np.outer(np.arange(24) * 1.5, [1, 0, 0])
    assert "changed shape" in check_geometry(with_chain(line), with_chain(coil))


def test_four_membered_chelates_pass_as_high_spin_ones_lie():
    start = tris("CC(=O)[O-]")
    positions = start.cart_coords.copy()
    donors = np.reshape(start.properties["donors"], (3, 2))
    for atoms, pair in zip(np.arange(1, len(start)).reshape(3, -1), donors, strict=True):
        outward = positions[pair].sum(axis=0)
        outward /= np.linalg.norm(outward)
        positions[atoms] = turned(positions[atoms], outward, 12) + 0.2 * outward
    end = moved(start, positions)
    assert end.get_angle(donors[0, 0], 0, donors[0, 1]) < 65
    assert check_geometry(moved(start, start.cart_coords), end) is None


def test_other_coordination_numbers_only_have_to_keep_their_ligands():
    start = halide(directions=CORNERS[[0, 1, 3, 4]], ligands="FFFF")
    tetrahedron = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / 3**0.5
    assert check_geometry(start, halide(2.0, tetrahedron, "FFFF")) is None
    assert "F5 left" in check_geometry(start, halide([2, 2, 2, 4], tetrahedron, "FFFF"))


def test_no_metal_no_check():
    near, far = (Molecule("HH", [[0, 0, 0], [0, 0, length]]) for length in (0.74, 9))
    assert check_geometry(near, far) is None


def test_a_prism_passes_only_where_no_octahedron_is_demanded():
    prism = halide(directions=np.vstack([CORNERS[:3], turned(CORNERS[3:], np.ones(3), 60)]))
    assert check_geometry(halide(), prism) is not None
    assert check_geometry(halide(), prism, octahedral=False) is None
    assert "left" in check_geometry(halide(), halide([2, 2, 2, 2, 2, 3.2]), octahedral=False)
