import numpy as np
import pytest
from rdkit import Chem

from jobflow_chromo import Core, Group, InputError, RGroupSpace, read_cores
from jobflow_chromo.chem.organic import orbital_features


def members(space):
    return [space.candidate(index) for index in range(len(space))]


def chains(count):
    return [
        Group("*" + "C" * (1 + n // 25) + "OC" * (n % 5) + "SC" * (n // 5 % 5))
        for n in range(count)
    ]


def test_a_product_that_two_cores_make_counts_once():
    cores = [Core("*c1ccccc1", "benzene"), Core("*c1ccc(-c2ccccc2)cc1", "biphenyl")]
    groups = [Group("*[H]", "H"), Group("*c1ccccc1", "Ph"), Group("*F", "Ph")]
    found = members(RGroupSpace(cores, groups))
    assert [one.id for one in found] == [
        "benzene(H)",
        "benzene(Ph~2)",
        "benzene(Ph~3)",
        "biphenyl(Ph~2)",
        "biphenyl(Ph~3)",
    ]
    assert found[1].smiles == Chem.CanonSmiles("c1ccccc1c1ccccc1")


def test_the_built_in_library_has_38_cores_and_9000_distinct_products():
    space = RGroupSpace()
    assert len(read_cores()) >= 38
    assert len(space.indices) == len({one.id for one in members(space)}) == len(space) >= 9000


def test_size_limit_and_diversity():
    small = RGroupSpace(max_heavy_atoms=14)
    assert max(Chem.MolFromSmiles(one.smiles).GetNumAtoms() for one in members(small)) == 14
    diverse = RGroupSpace(max_heavy_atoms=14, diverse=20)
    assert len(diverse) == 20
    assert set(diverse.indices) < set(small.indices)
    respelt = Chem.MolToSmiles(Chem.MolFromSmiles(small.candidate(7).smiles), rootedAtAtom=3)
    broken, (index, row), other = small.describe_all(["C(C", respelt, "C=C"])
    assert (type(broken), index, other[0]) == (InputError, 7, None)
    assert row == pytest.approx(small.features(np.array([9, 7]))[1])
    with pytest.raises(InputError, match="no product"):
        len(RGroupSpace(max_heavy_atoms=2))


def test_a_hundred_million_products_are_decoded_and_proposed(monkeypatch):
    monkeypatch.setattr("jobflow_chromo.learn.rgroup_space._PROPOSALS", 60)
    space = RGroupSpace([Core("*c1nc(*)c(*)c(*)c1F")], chains(100), max_heavy_atoms=40)
    assert len(space) == 100**4
    parent = 1_02_03_04
    assert space.candidate(parent).id == "core~1(R~2,R~3,R~4,R~5)"
    known = [space.candidate(parent).smiles]
    offered = space.propose(known, [parent], np.random.default_rng(0))
    smiles = [space.candidate(int(index)).smiles for index in offered]
    assert len({*smiles, *known}) == len(offered) + 1 > 50
    assert max(Chem.MolFromSmiles(one).GetNumAtoms() for one in smiles) <= 40
    changed = [np.not_equal(np.unravel_index(i, [100] * 4), [1, 2, 3, 4]).sum() for i in offered]
    assert 15 < changed.count(1) <= 30
    assert space.features(offered[:2]) == pytest.approx(orbital_features(smiles[:2]))


def test_one_core_with_many_sites_does_not_crowd_out_the_others():
    cores = [Core("*c1nc(*)c(*)c(*)c1F", "many"), Core("*c1ccccc1", "one")]
    space = RGroupSpace(cores, [Group("*[H]"), *chains(100)], max_heavy_atoms=11, diverse=30)
    found = members(space)
    assert len(found) == 30
    assert {one.id.split("(")[0] for one in found} == {"many", "one"}
    assert max(Chem.MolFromSmiles(one.smiles).GetNumAtoms() for one in found) == 11
