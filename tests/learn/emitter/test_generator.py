from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from rdkit import Chem

from jobflow_chromo import (
    Evaluation,
    Generator,
    GeneratorSpace,
    GuidedAugmentor,
    PaperAugmentor,
    Pretraining,
    train_generator,
)
from jobflow_chromo.chem.emitters import plain_dye
from jobflow_chromo.learn.emitter.smiles_lstm import SmilesLSTM, spellings
from jobflow_chromo.schemas.campaign import Pick, Record

COUMARIN = "CCN(CC)c1ccc2c(C)cc(=O)oc2c1"
TAILS = ["C", "O", "N", "F", "Cl", "Br", "S", "CC", "OC", "NC"]


def record(smiles, hit=True, **properties):
    done = Evaluation(properties={"desirability": 0.9 * hit} | properties)
    pick = Pick(index=0, id=smiles, smiles=smiles)
    return Record(pick=pick, generation=0, evaluation=done, hit=hit)


class Pupil(SmilesLSTM):
    def __init__(self):
        super().__init__(4, 4, 0)

    def fine_tune(self, texts, *_):
        self.good = texts


def test_spellings_are_of_one_molecule():
    found = spellings(COUMARIN, 5)
    assert len(set(found)) == 5
    assert set(map(Chem.CanonSmiles, found)) == {COUMARIN}


@pytest.mark.parametrize("text", ["", "c1ccccc", "c1cccc1", "C.C", "[CH3]", "C[Zn]C", "C C", "*C"])
def test_what_is_no_one_organic_molecule_is_invalid(text):
    assert plain_dye(text) is None


def test_the_packaged_generator_writes_new_valid_molecules():
    picks, found = GeneratorSpace().draw(None, 200, [], seed=0)
    assert found["validity"] > 0.9
    assert found["novelty"] > 0.5
    assert len({pick.smiles for pick in picks}) == len(picks) > 150
    assert Generator.load().is_novel([COUMARIN, "FC(Br)=C=C=C(I)[SiH3]"]) == [False, True]


def test_sampling_without_replacement_follows_the_model():
    torch.manual_seed(0)
    network = SmilesLSTM(16, 16, 0)
    network.fine_tune(["C"] * 6 + ["CO"] * 3 + ["N"], 120, 0.02)
    chances = network.log_chances(texts := ["C", "CO", "N"]).sum(dim=0).exp().tolist()
    draws = [network.sample(2, 1, but=[]) for _ in range(400)]
    assert all(first != second for first, second in draws)
    for drawn in ([first for first, _ in draws], network.sample(400, 1)):
        assert [Counter(drawn)[text] / 400 for text in texts] == pytest.approx(chances, abs=0.08)


def test_the_papers_augmentor_takes_hits_of_every_cluster_and_freezes_the_first_layer():
    families = ["c1ccc2ccccc2c1", "CC1OC(CO)C(O)C(O)C1OC(=O)C", "NS(=O)(=O)C#CP(F)[Si](I)(I)B(Br)C"]
    hits = [f"{families[0]}{'C' * n}{tail}" for n in (3, 4, 5) for tail in TAILS]
    hits += [f"{family}{tail}" for family in families[1:] for tail in TAILS[:3]]
    records = [record(plain_dye(one)) for one in hits] + [record("CCCC", hit=False)]
    PaperAugmentor(picks=6, clusters=3).teach(pupil := Pupil(), records, 0)
    taught = list(map(Chem.MolFromSmiles, set(map(Chem.CanonSmiles, pupil.good))))
    assert len(pupil.good) == 30
    for family in map(Chem.MolFromSmiles, families):
        assert sum(mol.HasSubstructMatch(family) for mol in taught) == 2
    assert [layer.weight_hh_l0.requires_grad for layer in (pupil.first, pupil.second)] == [
        False,
        True,
    ]


def test_the_default_augmentor_keeps_to_its_guards():
    records = [record(f"c1ccccc1{tail}") for tail in TAILS] + [record("C1CCC1")]
    records += [record("C1CC1", similarity=0.1), record("C1CCCC1", sa_score=8)]
    records += [record("CCO", hit=False), record("C1CCCCC1", longest_chain=20)]
    (augmentor := GuidedAugmentor()).teach(pupil := Pupil(), records, 0)
    assert set(pupil.good) == {
        "C1CCC1",
        *(r.pick.smiles for r in records[: augmentor.per_scaffold]),
    }


def test_a_text_that_is_left_out_gives_its_share_to_the_others():
    torch.manual_seed(0)
    network = SmilesLSTM(32, 32, 0)
    network.fine_tune(["CO"] * 12 + ["CN"] + ["S"] * 3, 200, 0.02)
    second, third = network.log_chances(["CN", "S"]).sum(dim=0).exp().tolist()
    drawn = Counter(text for _ in range(300) for text in network.sample(1, 1, but=["CO"]))
    assert not drawn["CO"]
    assert drawn["S"] / 300 == pytest.approx(third / (second + third), abs=0.08)


def test_a_beam_that_cannot_become_valid_gives_way():
    torch.manual_seed(0)
    network = SmilesLSTM(32, 32, 0)
    network.fine_tune(["CF=NO"] * 9 + ["SP"], 200, 0.02)
    assert Counter(network.sample(50, 0.7)).most_common(1)[0][0] == "CF=NO"
    drawn = network.sample(5, 1, but=[])
    assert "SP" in drawn
    assert "CF=NO" not in drawn


def test_training_resumes_from_its_last_epoch(chromo, monkeypatch):
    smiles = [f"{'C' * n}{tail}" for n in range(1, 16) for tail in TAILS]
    Path("m.smi").write_text("\n".join(smiles))
    recipe, pretrain, begun = Pretraining(8, 8, 1, 3), SmilesLSTM.pretrain, []

    def cut_short(self, spelt, epochs, done):
        begun.append(done)
        yield next(epochs := pretrain(self, spelt, epochs, done))
        if not done:
            raise KeyboardInterrupt
        yield from epochs

    monkeypatch.setattr(SmilesLSTM, "pretrain", cut_short)
    with pytest.raises(KeyboardInterrupt):
        train_generator(["m.smi"], "g.zip", recipe)
    sizes = ["first_units=8", "second_units=8", "dropout_percent=1", "epochs=3"]
    done = chromo("train", "generator", "m.smi", "--out=g.zip", *(f"--setting={s}" for s in sizes))
    assert done.stdout == f"g.zip: {len(set(map(Chem.CanonSmiles, smiles)))} molecules\n"
    assert (begun, Generator.load("g.zip").card["epochs_done"]) == ([0, 1], 3)
    assert sorted(path.name for path in Path().iterdir()) == ["g.zip", "m.smi"]
    assert "not overwritten" in chromo("train", "generator", "m.smi", "--out=m.smi").stderr
    assert np.array_equal(Generator.load("g.zip").is_novel(["CCO", "c1ccccc1"]), [False, True])
