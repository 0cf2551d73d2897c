from pathlib import Path

import pytest
from rdkit import Chem

from jobflow_chromo import Core, Group, InputError, breed_groups, read_cores, read_groups
from jobflow_chromo.chem.breeding import synthetic_accessibility
from jobflow_chromo.chem.organic import most_diverse
from jobflow_chromo.chem.rgroups import products


def product(core, *groups):
    return products([Core(core).parts([Group(group) for group in groups])])[0]


@pytest.mark.parametrize(
    ("smiles", "sites"),
    [
        ("*c1ccc(*)cc1", [2]),
        ("[*:1]c1ccc([*:2])cc1", [2]),
        ("*c1ccc(*)nc1", [1, 1]),
        ("[*:7]c1ccc([*:7])nc1", [2]),
        ("[R1]c1ccc([1*])nc1", [2]),
        ("*c1ccc(-n2c3ccc(*)cc3c3cc(*)ccc32)cc1", [1, 2]),
        ("[*:1]c1ccc(-n2c3ccc([*:1])cc3c3cc(*)ccc32)cc1", [3]),
    ],
)
def test_equivalent_sites_and_those_with_one_label_are_of_one_kind(smiles, sites):
    core = Core(smiles)
    assert sorted(core.sites) == sites
    assert Core(core.smiles) == core == Core(Chem.CanonSmiles(smiles.replace("[R1]", "[1*]")))


@pytest.mark.parametrize(
    ("core", "group", "expected"),
    [
        ("*c1ccc(*)cc1", "*OC", "COc1ccc(OC)cc1"),
        ("*c1ccc(*)cc1", "[H]*", "c1ccccc1"),
        ("*/C=C/c1ccccc1", "*[H]", "C=Cc1ccccc1"),
        ("*n1cccc1", "*[H]", "c1cc[nH]c1"),
        ("*c1ccccc1", "*/C=C/C", "C/C=C/c1ccccc1"),
        ("*c1ccccc1", "*[C@H](F)Cl", "c1ccccc1[C@H](F)Cl"),
        ("*[C@H](C)F", "*C", "CC(C)F"),
    ],
)
def test_products(core, group, expected):
    assert product(core, group) == Chem.CanonSmiles(expected)


@pytest.mark.parametrize(
    ("read", "row", "cause"),
    [
        (read_groups, "*C*", "one attachment point"),
        (read_groups, "*=C", "one single bond"),
        (read_cores, "c1ccccc1", "1 to 24 attachment points"),
        (read_cores, "*C.*N", "several fragments"),
        (read_cores, "*C(", "not a valid SMILES"),
    ],
)
def test_a_bad_fragment_is_refused_by_its_row(read, row, cause):
    Path("f.csv").write_text(f"SMILES\n*C\n{row}\n")
    with pytest.raises(InputError, match=f"f.csv, row 3: .*{cause}"):
        read("f.csv")


def test_bred_groups_are_new_within_the_limits_and_repeatable():
    parents = read_groups()[5:14]
    bred = breed_groups(parents, 12, max_sa=2.0, max_heavy_atoms=14)
    assert len({group.smiles for group in [*parents, *bred]}) == len(parents) + 12
    assert max(map(synthetic_accessibility, bred)) <= 2.0
    assert max(group.heavy_atoms for group in bred) <= 14
    assert bred == breed_groups(parents, 12, max_sa=2.0, max_heavy_atoms=14)
    assert max(map(synthetic_accessibility, breed_groups(parents, 12, max_sa=6))) > 2.0


def test_breeding_says_when_it_falls_short():
    with pytest.raises(InputError, match="only 0 of 3"):
        breed_groups([Group("*C"), Group("*F")], 3)


def test_diversity_selection_takes_one_of_each_family():
    families = ["CCCCCC", "c1ccccc1", "FC(F)(F)C(F)(F)"]
    smiles = [stem + "C" * length for stem in families for length in range(3, 7)]
    assert sorted(place // 4 for place in most_diverse(smiles, 3)) == [0, 1, 2]
