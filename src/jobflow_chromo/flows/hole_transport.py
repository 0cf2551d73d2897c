"""The evaluator of hole-transport materials (Abroshan et al., doi:10.3389/fchem.2021.800371)."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from jobflow import Flow, Job, job
from pymatgen.core import Molecule
from rdkit import Chem

from jobflow_chromo.chem.geometry_checks import changed_bonds
from jobflow_chromo.chem.organic import canonical
from jobflow_chromo.chem.states import to_xyz
from jobflow_chromo.engines.choice import get_engine
from jobflow_chromo.flows.charge_transfer import ReorganizationMaker
from jobflow_chromo.flows.cost import PSI4_FACTOR, count_functions, scaled
from jobflow_chromo.flows.follow_up import reported, singlet_of
from jobflow_chromo.jobs.configs import PASS_FAILURES_ON
from jobflow_chromo.jobs.geometry import Source, first_failure, totals
from jobflow_chromo.jobs.ground_state import XTBGeometryMaker
from jobflow_chromo.jobs.starts import built_once
from jobflow_chromo.jobs.tddft import TDDFTMaker
from jobflow_chromo.jobs.theory import TheoryMaker
from jobflow_chromo.schemas.documents import ReorganizationDoc, TDDFTDoc
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.levels import MIDI, XTB_METHOD
from jobflow_chromo.schemas.records import Evaluation

NPB = "c1ccc(N(c2ccc(-c3ccc(N(c4ccccc4)c4cccc5ccccc45)cc3)cc2)c2cccc3ccccc23)cc1"

NPB_OXIDATION_V = 0.88
"""The paper's value, which anchors the scale."""

NPB_EV = {
    f"b3lyp/{MIDI}": {"homo_ev": -4.748, "lumo_ev": -1.160, "t1_ev": 2.719},
    XTB_METHOD: {"homo_ev": -9.279},
}
"""NPB at the default levels, as ``benchmarks/npb.py`` computes it."""

# Each is a cost in CPU seconds at a size, and the power of the size with which it grows.
_XTB_COST = (6.0, 36, 2.5)  # By atoms.
_DFT_COST = (80.0, 106, 3.0)  # By basis functions.
_DFT_START_S = 35.0


@dataclass
class HoleTransportMaker(TheoryMaker):
    """A molecule's hole reorganization energy and oxidation potential, by default at B3LYP/MIDI!.

    The potential is Koopmans', ``intercept_v − slope × homo_ev``.

    Parameters
    ----------
    level
        ``"xtb"`` does every step with xTB, whatever the engine, functional and basis.
    slope
        In volts per eV.
    intercept_v
        By default that which gives NPB 0.88 V. NPB is known at B3LYP/MIDI! and xTB; at another
        level there is no potential without it.
    """

    default_basis: ClassVar[str] = MIDI

    name: str = "hole transport"
    level: Literal["dft", "xtb"] = "dft"
    slope: float = 1.0
    intercept_v: float | None = None

    def check(self) -> None:
        """Raise `InputError` if one of the steps can't be done: their Makers check themselves."""
        if self.level not in ("dft", "xtb"):
            raise InputError(f"The level is {self.level!r}: choose 'dft' or 'xtb'.")
        self._reorganization()

    def with_level(self, **changes: Any) -> Self:
        """Return a copy at another level."""
        return super().with_level(**changes | ({"level": "dft"} if "engine" in changes else {}))

    def _reorganization(self) -> ReorganizationMaker:
        if self.level == "xtb":
            return self.derive(ReorganizationMaker, engine="xtb", functional=None, basis=None)
        return self.derive(ReorganizationMaker, basis=self.basis_name)

    @property
    def _is_dft(self) -> bool:
        return self.level == "dft" and get_engine(self.engine).method is None

    @property
    def level_of_theory(self) -> str:
        """The level in words."""
        return self._reorganization().level_on_geometries

    @property
    def property_names(self) -> list[str]:
        """What an `Evaluation` has."""
        potential = [] if self.oxidation_v(0.0) is None else ["oxidation_v"]
        return ["hole_reorganization_ev", *potential, "homo_ev", "lumo_ev"]

    def oxidation_v(self, homo_ev: float) -> float | None:
        """Convert an orbital energy at this level into a potential, if the scale is known."""
        if self.intercept_v is not None:
            return self.intercept_v - self.slope * homo_ev
        npb = NPB_EV.get(self.level_of_theory)
        return NPB_OXIDATION_V + self.slope * (npb["homo_ev"] - homo_ev) if npb else None

    def expected_cpu_s(self, smiles: str) -> tuple[float, float]:
        """Return a molecule's cost, twice: there is no funnel."""
        symbols = [atom.GetSymbol() for atom in Chem.AddHs(Chem.MolFromSmiles(smiles)).GetAtoms()]
        cost = scaled(_XTB_COST, len(symbols))
        if self._is_dft:
            cost = _DFT_START_S + scaled(_DFT_COST, count_functions(symbols, str(self.basis_name)))
            cost *= PSI4_FACTOR if self.program.name == "psi4" else 1
        return cost, cost

    def make(self, smiles: str | Molecule) -> Flow:
        """Make the Flow for a SMILES or a geometry. It outputs an `Evaluation`."""
        jobs: list[Job | Flow] = []
        try:
            built = _build(smiles) if isinstance(smiles, str) else smiles
            maker = self._reorganization()
            maker.energy_maker.check(built)
            if self._is_dft:
                jobs.append(XTBGeometryMaker().make(built))
            jobs.append(maker.make(jobs[-1].output if jobs else built))
            last = self.collect(built, jobs[-1].output, [step.output for step in jobs])
        except InputError as error:
            jobs, last = [], self.give_up(str(error))
        return Flow([*jobs, last], last.output, self.name)

    @job
    def give_up(self, reason: str) -> Evaluation:
        """Record a molecule that no calculation can start on."""
        return Evaluation(status="failed", reason=reason, level=self.level_of_theory)

    @job(config=PASS_FAILURES_ON)
    def collect(
        self, built: Molecule, found: ReorganizationDoc | None, spent: list[Source]
    ) -> Evaluation:
        """Gather the numbers."""
        cost = totals(spent)
        fields = {"level": self.level_of_theory, "confirmed": self._is_dft, "cpu_s": cost["cpu_s"]}
        failure = first_failure([found])
        if found is None or found.molecule is None or found.homo_ev is None or failure:
            return Evaluation(status="failed", reason=failure.message if failure else "", **fields)
        if change := changed_bonds(built, found.molecule):
            return Evaluation(status="failed", reason=f"On optimising, {change}.", **fields)
        # An ion's own charge shifts its orbitals by several eV, which no linear scale undoes.
        numbers = dict(found) | {
            "oxidation_v": None if built.charge else self.oxidation_v(found.homo_ev)
        }
        return Evaluation(
            reason="An ion has no Koopmans potential." if built.charge else "",
            properties={name: numbers[name] for name in self.property_names},
            details={
                "xyz": to_xyz(found.molecule),
                "charge": int(built.charge),
                "remedies": cost["remedies"],
                **found.model_dump(include={"hole_ion_half_ev", "hole_neutral_half_ev"}),
            },
            **fields,
        )

    def follow_up(self, evaluation: Evaluation) -> Flow:
        """Make the Flow that gives a lead's LUMO and T1, each beside NPB's where that is known."""
        molecule = singlet_of(evaluation)
        level = {"functional": self.functional_names[0], "basis": self.basis_name}
        triplet = self.derive(TDDFTMaker, states=1, triplets=True, **level).make(molecule)
        last = self.beside_npb(triplet.output, evaluation.properties["lumo_ev"])
        return Flow([triplet, last], last.output, f"{self.name} follow-up")

    @job(config=PASS_FAILURES_ON)
    def beside_npb(self, triplet: TDDFTDoc | None, lumo_ev: float) -> Evaluation:
        """Turn a lead's vertical triplet into an `Evaluation`."""
        triplet, npb = triplet or TDDFTDoc(), NPB_EV.get(self.level_of_theory, {})
        return reported(
            triplet,
            properties={
                "lumo_ev": lumo_ev,
                "npb_lumo_ev": npb.get("lumo_ev"),
                "t1_ev": min((state.energy_ev for state in triplet.excitations), default=None),
                "npb_t1_ev": npb.get("t1_ev"),
            },
        )


def _build(smiles: str) -> Molecule:
    if "." in canonical(smiles):
        raise InputError(
            "A salt or a mixture has no one geometry, and its orbital energies depend on where its "
            "parts lie: list the neutral molecule alone."
        )
    return built_once(smiles)
