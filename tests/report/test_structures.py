import io
import re

import pytest
from molecules import DIIMINE_IRON, WATER, shuffled
from rdkit import Chem
from rdkit.Chem.rdMolTransforms import GetBondLength

from jobflow_chromo.chem.states import to_xyz
from jobflow_chromo.chem.structures import embed_smiles
from jobflow_chromo.report.drawing import drawing
from jobflow_chromo.report.structures import write_sdf
from jobflow_chromo.schemas.records import Evaluation


def exported(campaign):
    write_sdf(campaign, text := io.StringIO())
    return list(Chem.ForwardSDMolSupplier(io.BytesIO(text.getvalue().encode()), removeHs=False))


@pytest.mark.parametrize("smiles", [DIIMINE_IRON, "C[C@H](N)C(=O)[O-]"])
def test_the_sdf_puts_each_atom_where_the_geometry_has_it(make_campaign, smiles):
    follow_up = Evaluation(level="td", details={"xyz": to_xyz(shuffled(embed_smiles(smiles)))})
    row = {"smiles": smiles, "hit": True, "follow_up": follow_up, "properties": {"a": 1.5}}
    [molecule] = exported(make_campaign({}, row, {"hit": False}))
    read_back = re.sub(r"@OH\d+", "", Chem.MolToSmiles(Chem.RemoveHs(molecule)))
    assert read_back == Chem.CanonSmiles(smiles)
    assert (molecule.GetProp("a"), molecule.GetConformer().Is3D()) == ("1.5", True)
    assert "follow-up" in molecule.GetProp("geometry")
    for bond in molecule.GetBonds():
        length = GetBondLength(
            molecule.GetConformer(), bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()
        )
        assert 0.9 < length < (2.2 if bond.GetBondType() == Chem.BondType.DATIVE else 1.6)


def test_another_molecules_geometry_is_not_used(make_campaign):
    [molecule] = exported(make_campaign({}, {"hit": True, "details": {"xyz": to_xyz(WATER)}}))
    assert (molecule.GetNumAtoms(), molecule.GetConformer().Is3D()) == (3, False)
    assert not molecule.HasProp("geometry")


def test_no_name_or_smiles_breaks_an_sdf(make_campaign):
    names = ["$$$$", "a\n$$$$\nb", "=1+1", "<script>é"]
    found = exported(make_campaign({}, *({"id": n, "hit": True, "smiles": n} for n in names)))
    assert [one.GetProp("id") for one in found] == ["'$$$$", "a $$$$ b", "=1+1", "<script>é"]


def test_a_complex_is_drawn_as_its_kinds_of_ligand(capfd):
    picture = drawing(DIIMINE_IRON)
    assert len(set(re.findall(r"atom-(\d+)", picture))) == 4
    assert picture.count("<ellipse") == 2
    assert drawing("no molecule") == ""
    assert capfd.readouterr().err == ""
