from collections import Counter
from pathlib import Path
from statistics import median

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from jobflow_chromo.chem import ligands as module
from jobflow_chromo.chem.ligands import Ligand, builtin_ligands, read_ligands
from jobflow_chromo.schemas.errors import InputError

BUILTIN = builtin_ligands()
NAMED = {ligand.name: ligand for ligand in BUILTIN}


def read(text, name="ligands.csv", **options):
    Path(name).write_text(text)
    return read_ligands(name, **options)


@pytest.mark.parametrize(
    ("name", "smiles", "donors"),
    [
        ("en", "NCCN", [0, 3]),
        ("en", "[H]N([H])CCN", [1, 5]),
        ("en", "C([NH2:7])C[NH2:2]", None),
        ("en", "N1CCN->[Fe]<-1", None),
        ("en", "[NH2]1CC[NH2]->[Fe+2]<-1", [0, 3]),
        ("bpy", "C1=CC=NC(=C1)C1=CC=CC=N1", [3, 11]),
        ("gly", "O=C1CN->[Co]O1", None),
        ("ppy", "c1ccc2c(c1)-c1ccccn1->[Ir]2", None),
        ("ppy", "c1ccc2c(c1)-c1cccc[n+]1[Ir-]2", None),
        ("gmi", "C/N=C/C=N/C", [1, 4]),
        ("pyNHC", "Cn1ccn([c:1]1)-c1cccc[n:1]1", None),
        ("pyNHC", "C[n+]1ccn([c-]1)-c1ccccn1", None),
        ("pyNHC", "Cn1cc[n+]([c-]1)-c1ccccn1", [5, 11]),
        ("pyNHC", "CN1C=CN2c3ccccn3->[Fe]=C12", None),
        ("pyNHC", "Cn1ccn2-c3ccccn3->[Fe]<-c12", None),
        ("bisNHC", "CN1C=CN([C]1)CN1C=CN(C)[C]1", None),
    ],
)
def test_every_way_to_give_donors_means_the_same_ligand(name, smiles, donors):
    assert Ligand.from_smiles(smiles, donors) == NAMED[name]


@given(st.integers(1, 10**6))
def test_spelling_does_not_matter(seed):
    for ligand in BUILTIN[seed % 5 :: 5]:
        [smiles] = Chem.MolToRandomSmilesVect(ligand.mol, 1, randomSeed=seed)
        assert Ligand.from_smiles(smiles).smiles == ligand.smiles


def test_inference_gives_the_known_donors_or_asks():
    asked = set()
    for ligand in BUILTIN:
        bare = Chem.Mol(ligand.mol)
        for atom in bare.GetAtoms():
            atom.SetAtomMapNum(0)
        try:
            inferred = Ligand.from_smiles(Chem.MolToSmiles(bare))
        except InputError:
            asked.add(ligand.name)
        else:
            assert inferred == ligand, ligand.name
    assert not asked & {"bpy", "phen", "bpym", "dppz", "acac", "gly", "ox", "ppy", "dmpe", "dtc"}
    assert len(asked) < 25


@pytest.mark.parametrize(
    ("smiles", "donors", "message"),
    [
        ("NCC(N)CO[C](", None, "not a valid SMILES"),
        ("NCCN′", None, "not a valid SMILES"),
        ("NC(C)(C)(C)CN", None, "not a valid structure"),
        ("NCCN.Cl", None, "several fragments"),
        ("c1ccncc1", None, "no chelating pair"),
        ("c1cnccc1-c1ccncc1", None, "no chelating pair"),
        ("Nc1cccc(N)c1", None, "no chelating pair"),
        ("NCCNCCP", None, r"could chelate through N0\+N3 or N3\+P6"),
        ("c1ccc(nc1)-c1cccc(n1)-c1ccccn1", None, "more than two donors"),
        ("CC(CN)(CN)CN", None, "more than two donors"),
        ("NC(C[S-])C(=O)[O-]", None, "could chelate through"),
        ("NCCN", [1, 4], "index 4 is not among atoms 0 to 3"),
        ("NCCN", [0, 2], "C2 has no lone pair"),
        ("[H]NCCN", [0, 3], "is a hydrogen"),
        ("NCCN", [0], "two donor atoms, not 1"),
        ("NNC", [0, 1], "bonded to each other"),
        ("[NH2:1]CC([NH2:1])CN", [0, 5], "contradict"),
    ],
)
def test_unusable_ligands_say_why(smiles, donors, message):
    with pytest.raises(InputError, match=message):
        Ligand.from_smiles(smiles, donors)


def test_rows_are_kept_in_order_or_rejected_with_their_number():
    ligands = read(
        "My ligands\n"
        "Name,SMILES,Donor indices,Charge\n"
        "gly,NCC(=O)[O-],0 4,1-\n"
        'en,NCCN,"[0, 3]",0.0\n'
        "\n"
        "again,C(N)CN,,\n"
        "wrong,NCC[O-],0 3,0\n"
        "se,NCC[Se-],0 3,-1\n"
        "long,NCCNCCCCC,,\n"
        "excel,NCCS,0.3,\n"
        "1,2-x,NCCP,0 3,0\n"
        "blank,,,\n"
        "linkage,NCC(=O)[O-],0;3,-1\n",
        max_heavy_atoms=8,
    )
    assert [(one.name, one.charge) for one in ligands] == [("gly", -1), ("en", 0), ("linkage", -1)]
    expected = {
        6: "duplicate of row 4",
        7: "charge column says 0, but the SMILES has charge -1",
        8: "contains Se",
        9: "9 heavy atoms",
        10: "not whole numbers",
        11: "more cells than the header",
        12: "SMILES is empty",
    }
    assert [rejection.row for rejection in ligands.rejected] == list(expected)
    for rejection in ligands.rejected:
        assert expected[rejection.row] in rejection.reason


@pytest.mark.parametrize("charge", ["-1", "−1", "1-", "-1,0", "-1E+00", "(1)", "n/a", ""])
def test_charges_as_people_write_them(charge):
    assert list(read(f"smiles;charge\nNCC(=O)[O-];{charge}\n")) == [NAMED["gly"]]


def test_smi_file():
    ligands = read("SMILES Name\n# mine\nNCCN\tethylene  diamine\n\nCC\nNCC([O-])=O\n", "l.smi")
    assert list(ligands) == [NAMED["en"], NAMED["gly"]]
    assert [one.name for one in ligands] == ["ethylene diamine", ""]
    assert [rejection.row for rejection in ligands.rejected] == [5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("smiles\nCC\n", r"ligands.csv: no usable ligand.*row 2: no chelating"),
        ("smiles\n", "no usable ligand"),
        ("name\nen\n", "no header with a smiles column"),
        ("smiles\n" + "NCCN\n" * 4, "limit of 3 rows"),
    ],
)
def test_unusable_files(text, message, monkeypatch):
    monkeypatch.setattr(module, "MAX_LIGAND_ROWS", 3)
    with pytest.raises(InputError, match=message):
        read(text)


def test_builtin_set_is_compact_named_and_covers_the_families():
    assert len(BUILTIN) == len(NAMED) >= 150
    assert median(ligand.heavy_atoms for ligand in BUILTIN) <= 10
    families = Counter(ligand.family for ligand in BUILTIN)
    assert min(families[f] for f in ("N,N", "C,N", "C,C", "P,P", "N,P", "N,O", "O,O", "S,S")) >= 10
    assert not builtin_ligands(max_heavy_atoms=30).rejected
    assert not any(atom.GetNumRadicalElectrons() for one in BUILTIN for atom in one.mol.GetAtoms())
