"""Fe(II) and Co(III) chromophores, after Duan et al., JACS Au, doi:10.1021/jacsau.2c00547."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from jobflow_chromo.learn.surrogates import NetworkSurrogate
from jobflow_chromo.presets.campaign_file import CANDIDATE_HOURS, CampaignFile, Section
from jobflow_chromo.schemas.campaign import Bounds
from jobflow_chromo.schemas.levels import CONSENSUS_23, DEFAULT_BASIS

WINDOWS: dict[str, dict[str, Bounds]] = {
    "dft": {"gap_ev": (1.5, 3.5), "r_nd": (0.0, 0.307)},
    "xtb": {"gap_ev": (3.5, 5.5), "r_nd": (0.0, 0.32)},
}
"""The paper's window, and one on xTB's own scale (docs/benchmarks.md has its calibration)."""

HAMMETT_REACH = {"gap_ev": 1.0, "r_nd": 0.043}
"""How far above its window the paper lets a parent lie: up to 4.5 eV, and an r_ND of 0.35."""

PAPER = {"surrogate": NetworkSurrogate(), "funnel": False, "shortlist": 10}
"""What ``strategy: paper`` sets in the `CampaignMaker`."""


def _listed(value: Any) -> Any:
    if value == "consensus":
        return list(CONSENSUS_23)
    return [value] if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_listed), Field(min_length=1)]


class _Space(Section):
    ligands: Path | None = None
    max_heavy_atoms: int = Field(25, ge=1)
    metals: Names = Field(["Fe(II)", "Co(III)"])
    hammett_groups: Names | None = None


class _Objective(Section):
    gap_ev: Bounds | None = None
    r_nd: Bounds | None = None


class File(CampaignFile):
    """The campaign file of this preset."""

    space: _Space = _Space()
    level: Literal["dft", "xtb"] = "dft"
    engine: Literal["pyscf", "psi4"] = "pyscf"
    functionals: Names = Field(list(CONSENSUS_23))
    basis: str = DEFAULT_BASIS
    geometry: Literal["dft", "xtb"] = "dft"
    objective: _Objective = _Objective()
    hammett_generations: int = Field(0, ge=0, le=10_000)
    earlier_results: Path | None = None

    def parts(self, folder: Path) -> dict[str, Any]:
        """Return the space of complexes, their evaluator, the target window and the stages."""
        from jobflow_chromo.chem.complexes import Complex
        from jobflow_chromo.chem.hammett import GROUPS
        from jobflow_chromo.chem.ligands import builtin_ligands, read_ligands
        from jobflow_chromo.flows.chromophore import ChromophoreMaker, require_d6
        from jobflow_chromo.learn.complex_space import ComplexSpace
        from jobflow_chromo.learn.course import Stage
        from jobflow_chromo.learn.earlier import read_results
        from jobflow_chromo.learn.hammett_space import HammettSpace
        from jobflow_chromo.learn.target_window import TargetWindow

        for metal in self.space.metals:
            require_d6(metal)
        if self.space.ligands is None:
            ligands = builtin_ligands(self.space.max_heavy_atoms)
        else:
            ligands = read_ligands(folder / self.space.ligands, self.space.max_heavy_atoms)
        dft = {"engine", "functionals", "basis", "geometry"} if self.level == "dft" else set()
        windows = WINDOWS[self.level] | self.objective.model_dump(exclude_none=True)
        space = ComplexSpace(ligands, tuple(self.space.metals))
        evaluator = ChromophoreMaker(**self.model_dump(include={"level", *dft}))
        derivatives = HammettSpace(space, self.space.hammett_groups or GROUPS)
        stage = Stage(derivatives, self.hammett_generations)
        parts = {
            "objective": TargetWindow(**windows),
            "space": space,
            "evaluator": evaluator,
            "stages": [stage],
            "candidate_hours": CANDIDATE_HOURS[self.level],
        }
        if self.earlier_results:
            numbers = [*windows, *(proxy.name for proxy in evaluator.proxies)]
            path, flags = folder / self.earlier_results, evaluator.requirements
            parts["earlier"] = read_results(path, numbers, flags, Complex.from_smiles)
        if self.strategy == "paper":
            parts |= PAPER
            reach = {
                name: (None, high + HAMMETT_REACH[name])
                for name, (_, high) in windows.items()
                if high is not None
            }
            stage.parents, stage.fresh = TargetWindow(**reach) if reach else None, True
        return parts
