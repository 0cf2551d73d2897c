"""A campaign on parts from outside the package, cheap enough to test the loop itself."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jobflow import Flow, Maker, job
from monty.json import MSONable

from jobflow_chromo.engines.settings import Settings
from jobflow_chromo.flows.campaign import CampaignMaker
from jobflow_chromo.learn.target_window import TargetWindow
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.records import Candidate, Evaluation


@dataclass
class Chains(MSONable):
    """Chains of carbons followed by oxygens, up to `side` of each."""

    side: int = 30
    prefix: str = "chain"

    def __len__(self):
        return self.side**2

    def candidate(self, index):
        carbons, oxygens = divmod(index, self.side)
        smiles = "C" * (carbons + 1) + "O" * (oxygens + 1)
        return Candidate(index=index, id=f"{self.prefix}{index}", smiles=smiles)

    def features(self, indices):
        return np.stack(np.divmod(indices, self.side), axis=1).astype(np.float32)

    def describe(self, smiles):
        if set(smiles) != {"C", "O"}:
            raise InputError("it is no chain")
        carbons, oxygens = smiles.count("C") - 1, smiles.count("O") - 1
        index = carbons * self.side + oxygens
        is_member = oxygens < self.side and index < len(self)
        return index if is_member else None, np.float32([carbons, oxygens])


class LongerChains(Chains):
    """The same, and then each with `side` more carbons."""

    def __len__(self):
        return 2 * self.side**2

    def children(self, parents):
        return parents + self.side**2


@dataclass
class Counter(Maker):
    """Measures a chain in two jobs. Each fault strikes chains of more carbons than its number."""

    refuses: int = 99
    raises: int = 99
    hangs: int = 99
    confirmed: bool = False
    cpu_s: float = 0.0
    log: str | None = None
    name: str = "count"
    requirements = ("carbon_rich",)

    def make(self, smiles):
        if smiles.count("C") > self.refuses:
            raise ValueError("too long to build")
        counted = self.count(smiles)
        described = self.describe(counted.output)
        return Flow([counted, described], described.output)

    @job
    def count(self, smiles):
        if self.log and (fault := Path(f"{self.log}.fault")).exists():
            if not fault.read_text():
                fault.unlink()
            raise OSError("the disk is full")
        if self.log:
            with Path(self.log).open("a") as file:
                print(smiles, file=file)
        if smiles.count("C") > self.raises:
            raise RuntimeError("<b>broke</b>")
        if smiles.count("C") > self.hangs:
            time.sleep(600)
        return [smiles.count("C"), smiles.count("O")]

    @job
    def describe(self, counts):
        carbons, oxygens = counts
        properties = {
            "length": carbons + oxygens,
            "skew": abs(carbons - oxygens) ** 0.5,
            "carbon_rich": carbons > oxygens,
        }
        return Evaluation(
            level="counting", confirmed=self.confirmed, properties=properties, cpu_s=self.cpu_s
        )

    @job
    def follow_up(self, evaluation):
        return Evaluation(
            level="doubling", properties={"length": 2 * evaluation.properties["length"]}
        )


@dataclass
class Resources(Maker):
    """Tells what an engine would be given."""

    name: str = "resources"

    @job
    def make(self, smiles):
        names = {"threads", "memory_gb", "end_time"}
        return Evaluation(properties=Settings().model_dump(include=names))


def campaign(**changes):
    settings = {
        "space": Chains(),
        "evaluator": Counter(),
        "objective": TargetWindow(length=(34.5, 40.5), skew=(None, 2.7)),
        "initial": 12,
        "batch": 4,
        "generations": 2,
        "shortlist": 3,
    }
    return CampaignMaker(**settings | changes)
