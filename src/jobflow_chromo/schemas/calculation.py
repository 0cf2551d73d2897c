"""What an engine is asked and what it answers.

A worker starts in a scratch folder, reads a `WorkerInput` from ``input.json`` and writes a `Result`
to ``output.json``. It replaces that file atomically after every point and every optimisation step.
Started again in the same folder, it keeps the points that have no failure, and an optimisation
goes on from the stored coordinates.
"""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from jobflow_chromo.schemas.levels import DEFAULT_BASIS, REFERENCE_FUNCTIONAL

Coordinates = list[tuple[float, float, float]]
Task = Literal["energy", "optimize", "smear", "excite"]
Accuracy = Literal["default", "tight"]
FailureKind = Literal[
    "scf_not_converged",
    "wrong_state",
    "spin_contamination",
    "optimization_not_converged",
    "out_of_time",
    "bad_geometry",
    "tddft_not_converged",
    "out_of_memory",
    "killed",
    "engine_error",
    "bad_input",
    "screened",
]
TRANSIENT = ("killed", "out_of_memory", "out_of_time", "engine_error")
"""The kinds of failure that another run, or another machine, may well get past."""


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid")


class State(_Model):
    """An electronic state. Singlets are restricted, all others unrestricted."""

    charge: int
    multiplicity: int


class Solvent(_Model):
    """A polarisable continuum (IEF-PCM). Excitations feel the optical constant alone."""

    name: str
    static_dielectric: float
    optical_dielectric: float


class ExcitationSettings(_Model):
    """Which excited states to find."""

    states: int = 30
    tamm_dancoff: bool = True
    triplets: bool = False
    metal_atoms: list[int] = Field([], description="Atoms that count as metal in a character.")


class Request(_Model):
    """A calculation on one geometry: all that decides its result, and nothing else."""

    task: Task = "energy"
    symbols: list[str]
    coordinates_angstrom: Coordinates
    states: list[State] = Field(
        description="Several only for 'energy', where later states may start from the first."
    )
    functionals: list[str] = Field(
        [REFERENCE_FUNCTIONAL], description="Lower case. Several only for 'energy'."
    )
    basis: str | None = Field(DEFAULT_BASIS, description="None for a semi-empirical method.")
    accuracy: Accuracy = "default"
    state_control: bool = Field(
        True, description="Search for the lowest open-shell state and hold every functional to it."
    )
    solvent: Solvent | None = None
    excitations: ExcitationSettings | None = None
    orbital_files: list[Literal["molden", "cube"]] = Field(
        [], description="Save the first point's orbitals (as cubes: HOMO and LUMO, or NTO pairs)."
    )


class Attempt(_Model):
    """How a worker goes about a request. Custodian's handlers change it between runs."""

    scf: Literal["standard", "damped", "second_order"] = "standard"
    max_scf_cycles: int = 100
    hold_occupation: bool = Field(False, description="Occupy by maximum overlap with the guess.")
    restricted_guess: bool = Field(False, description="Start from spin-pure orbitals.")
    max_optimization_steps: int = 200
    trust_radius_angstrom: float = 0.1
    hold_metal_bonds: bool = Field(False, description="Relax with them restrained, then freely.")
    coordinate_system: Literal["tric", "cartesian"] = "tric"
    max_davidson_cycles: int = 60
    extra_roots: int = Field(0, description="Roots to solve for beyond the worker's own margin.")
    threads: int = 1
    memory_gb: float = 4.0
    wall_time_s: float | None = Field(None, description="Stop an optimisation cleanly by then.")


class WorkerInput(_Model):
    """The contents of ``input.json``."""

    request: Request
    attempt: Attempt
    basis_by_element: dict[str, str]
    cartesian: bool
    metal_bonds: list[tuple[int, int]] = Field([], description="In the request's geometry.")
    engine_data: dict[str, Any] = Field({}, description="What only this engine's worker needs.")


class Failure(_Model):
    """Why a calculation gave no number, classed by its remedy."""

    kind: FailureKind
    message: str


class StateCheck(_Model):
    """What state control did for one point."""

    guesses: dict[str, float | None] = Field(
        {}, description="Each starting guess and the energy that it reached, in hartree."
    )
    stable: bool | None = Field(None, description="Outcome of the stability analysis, if run.")
    reference_overlap: float | None = Field(
        None, description="Least singular value of the occupied orbitals' overlap with B3LYP's."
    )


class Point(_Model):
    """One functional on one state."""

    functional: str
    state: State
    failure: Failure | None = None
    energy_hartree: float | None = None
    homo_ev: float | None = None
    lumo_ev: float | None = None
    s_squared: float | None = None
    state_check: StateCheck | None = None
    occupations: list[float] | None = Field(None, description="Of spin orbitals, for 'smear'.")


class Excitation(_Model):
    """One excited state, with its natural transition orbital pairs."""

    energy_ev: float
    oscillator_strength: float
    nto_weights: list[float] = Field(description="Largest first; they sum to 1.")
    hole_metal_shares: list[float] = Field(description="Löwdin share on the metal, for each pair.")
    electron_metal_shares: list[float]


class Result(_Model):
    """The contents of ``output.json``, to which the engine adds its remedies and cost."""

    finished: bool = Field(False, description="False until the worker has done all that it can.")
    failure: Failure | None = Field(None, description="Of the whole; a point has its own.")
    points: list[Point] = []
    coordinates_angstrom: Coordinates | None = Field(None, description="Of the latest step.")
    optimization_steps: int = 0
    excitations: list[Excitation] = []
    files: list[str] = Field([], description="Names of the orbital files in the worker's folder.")
    version: str = Field("", description="The program and its version.")
    remedies: list[str] = []
    cpu_s: float = 0.0

    def failures(self) -> list[Failure]:
        """List the failure of the whole, if any, and then those of the points."""
        failures = [self.failure, *(point.failure for point in self.points)]
        return [failure for failure in failures if failure]

    def is_final(self) -> bool:
        """Say whether another run would give the same."""
        return not any(failure.kind in TRANSIENT for failure in self.failures())

    def headway(self) -> int:
        """Count the points and the steps that are done."""
        return self.optimization_steps + sum(point.failure is None for point in self.points)
