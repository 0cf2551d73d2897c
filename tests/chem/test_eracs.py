from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymatgen.core import Element
from rdkit import Chem

from jobflow_chromo.chem.eracs import ERAC_NAMES, RADII_ANGSTROM
from jobflow_chromo.chem.ligands import Ligand, builtin_ligands
from jobflow_chromo.learn.complex_space import ComplexSpace

BUILTIN = builtin_ligands()
NAMED = {ligand.name: ligand for ligand in BUILTIN}
LONG = Ligand.from_smiles("[NH2:1]C(Br)C(I)[SiH2]CC[S-:1]")
SPACE = ComplexSpace([*BUILTIN, LONG], metals=("Fe(II)", "Co(III)", "Ir(III)"))


def properties(graph, atom):
    element = Element(graph.nodes[atom]["symbol"])
    return {
        "identity": 1,
        "z": element.Z,
        "electronegativity": element.X,
        "neighbors": graph.degree[atom],
        "radius": {**RADII_ANGSTROM, "Ir": 1.41}[element.symbol],
        "valence": element.group - 10 * (element.group > 12),
    }


def brute_force(smiles):
    """Sum over pairs of atoms in the graph of the whole complex."""
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    whole = nx.Graph((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in mol.GetBonds())
    nx.set_node_attributes(whole, {a.GetIdx(): a.GetSymbol() for a in mol.GetAtoms()}, "symbol")
    [metal] = [atom for atom in whole if whole.degree[atom] == 6]
    values = dict.fromkeys(ERAC_NAMES, 0.0)

    def add(scope, graph, starts, weight=1):
        known = {atom: properties(graph, atom) for atom in graph}
        for start in starts:
            for end, depth in nx.single_source_shortest_path_length(graph, start, 4).items():
                for name, a in known[start].items():
                    b = known[end][name]
                    term = a * b if scope.endswith("product") else a - b
                    values[f"{scope}_{name}_{depth}"] += weight * term

    add("complex_product", whole, whole)
    add("metal_product", whole, [metal])
    add("metal_difference", whole, [metal])
    rest = whole.subgraph(set(whole) - {metal})
    add("ligand_product", rest, rest, 1 / 3)
    add("donor_product", rest, whole[metal], 1 / 6)
    add("donor_difference", rest, whole[metal], 1 / 6)
    values["oxidation_state"] = mol.GetAtomWithIdx(metal).GetFormalCharge()
    values["ligand_charge"] = Chem.GetFormalCharge(mol) - values["oxidation_state"]
    return values


def assert_equals_brute_force(space, index):
    expected = brute_force(space.candidate(index).smiles)
    [row] = space.features(np.array([index]))
    assert row == pytest.approx([expected[n] for n in space.feature_names], rel=1e-5, abs=1e-4)
    return expected


@given(st.integers(0, len(SPACE) - 1))
def test_tables_equal_a_whole_graph_calculation(index):
    assert_equals_brute_force(SPACE, index)


def test_a_long_chelate_s_paths_cut_through_the_metal():
    assert_equals_brute_force(SPACE, len(SPACE) - 1)


def test_only_constant_columns_are_dropped():
    space = ComplexSpace([NAMED["en"], NAMED["dab"], NAMED["aep"]], metals=["Fe(II)"])
    rows = [assert_equals_brute_force(space, index) for index in range(len(space))]
    varying = [name for name in ERAC_NAMES if np.ptp([row[name] for row in rows]) > 1e-9]
    assert list(space.feature_names) == varying
    assert "oxidation_state" not in varying


def test_reference_values_of_iron_tris_bipyridine():
    space = ComplexSpace([NAMED["bpy"]], metals=["Fe(II)"])
    row = dict(zip(space.feature_names, space.features(np.array([0]))[0], strict=True))
    reference = {
        "complex_product_identity": [61, 138, 246, 366, 474],
        "metal_product_z": [676, 1092, 1872, 2028, 1248],
        "donor_product_z": [49, 84, 133, 147, 98],
    }
    for name, depth in product(reference, range(5)):
        assert row[f"{name}_{depth}"] == pytest.approx(reference[name][depth])
