"""The outputs of the Makers."""

from typing import Any, Self

from emmet.core.structure import MoleculeMetadata
from pydantic import BaseModel, ConfigDict, Field
from pymatgen.core import Molecule

from jobflow_chromo.schemas.calculation import Failure, Point, Solvent

ByFunctional = dict[str, float | None]


class MoleculeDoc(MoleculeMetadata):
    """What every output has. A Maker takes one in place of a molecule, and passes a failure on."""

    model_config = ConfigDict(extra="allow")

    molecule: Molecule | None = Field(None, description="None if the job failed.")
    failure: Failure | None = Field(None, description="Why there is no result.")
    level: str = Field("", description="The level of theory of every number.")
    remedies: list[str] = Field([], description="What custodian had to do, in order.")
    cpu_s: float = Field(
        0.0, description="CPU time of the engines, also if it came from the cache."
    )

    @classmethod
    def about(cls, subject: Molecule | None, **fields: Any) -> Self:
        """Make a document with the metadata of a molecule, less its slow symmetry analysis."""
        if subject is None:
            return cls(**fields)
        return cls.from_composition(
            subject.composition,
            charge=int(subject.charge),
            spin_multiplicity=subject.spin_multiplicity,
            natoms=len(subject),
            nelectrons=int(subject.nelectrons),
            molecule=None if fields.get("failure") else subject,
            **fields,
        )


class CalculationDoc(MoleculeDoc):
    """The answer to one request."""

    points: list[Point] = Field([], description="Each functional and state, with its checks.")
    solvent: Solvent | None = None
    version: str = Field("", description="The program and its version.")
    files: list[str] = Field([], description="Paths of the Molden and cube files.")

    def energy(self, functional: str, added_electrons: int = 0) -> float | None:
        """Return a functional's energy in hartree, of the molecule or of one of its ions."""
        for point in self.points:
            wanted = point.functional == functional and not point.failure
            if wanted and point.state.charge + added_electrons == self.charge:
                return point.energy_hartree
        return None


class EnergyDoc(CalculationDoc):
    """A single point. The numbers are the first functional's; `points` has all."""

    energy_hartree: float | None = None
    homo_ev: float | None = None
    lumo_ev: float | None = None
    s_squared: float | None = None


class OptimizationDoc(EnergyDoc):
    """A geometry optimisation."""

    xyz: str | None = Field(None, description="The last geometry, also after a failure.")
    optimization_steps: int = 0


class DeltaSCFDoc(CalculationDoc):
    """The fundamental gap, E(N−1) + E(N+1) − 2E(N)."""

    gap_ev: ByFunctional = Field({}, description="None where a functional failed.")
    mean_gap_ev: float | None = Field(None, description="None unless 70% of them gave a gap.")
    gap_spread_ev: float | None = Field(None, description="Standard deviation over functionals.")
    ionization_energy_ev: ByFunctional = Field({}, description="Vertical: E(N−1) − E(N).")
    electron_affinity_ev: ByFunctional = Field({}, description="Vertical: E(N) − E(N+1).")


class RNDDoc(CalculationDoc):
    """The share of nondynamical correlation."""

    r_nd: float | None = None


class ExcitedState(BaseModel):
    """One excitation. The four shares of its character sum to 1."""

    energy_ev: float
    oscillator_strength: float
    mlct_fraction: float = Field(description="From the metal to the ligands.")
    lmct_fraction: float = Field(description="From the ligands to the metal.")
    mc_fraction: float = Field(description="Metal-centred.")
    lc_fraction: float = Field(description="Ligand-centred.")
    nto_weights: list[float] = Field([], description="Of the leading pairs.")


class Spectrum(BaseModel):
    """Lorentzian lines, each with its oscillator strength as its area."""

    energy_ev: list[float]
    intensity_per_ev: list[float]


class TDDFTDoc(EnergyDoc):
    """Vertical excitations."""

    excitations: list[ExcitedState] = Field([], description="Lowest first.")
    spectrum: Spectrum | None = None
    brightest_ev: float | None = Field(None, description="None if all states found are dark.")
    verified: bool | None = Field(
        None, description="Whether a bright state below 3.5 eV is not mainly metal-centred."
    )
    true_mlct: bool | None = Field(None, description="Whether such a state is mainly MLCT.")


class SpinSplittingDoc(MoleculeDoc):
    """The high-spin state's energy above the low-spin one's, each at its own geometry."""

    splitting_kcal_mol: ByFunctional = Field({}, description="None where a functional failed.")
    mean_splitting_kcal_mol: float | None = None
    splitting_spread_kcal_mol: float | None = None
    low_spin_votes: int = 0
    high_spin_votes: int = 0
    votes: int = Field(0, description="The denominator: the functionals asked for.")
    low_spin: bool | None = Field(None, description="None if failures leave the vote undecided.")
    high_spin_molecule: Molecule | None = None
    points: list[Point] = Field([], description="Each functional and state, with its checks.")


class ReorganizationDoc(MoleculeDoc):
    """Inner-sphere reorganization energies by four points.

    The ion half is the energy that the ion gains by relaxing from the neutral geometry; the neutral
    half, what the neutral molecule gains by relaxing from the ion's.
    """

    hole_reorganization_ev: float | None = None
    hole_ion_half_ev: float | None = None
    hole_neutral_half_ev: float | None = None
    hole_rate_per_s: float | None = Field(None, description="Marcus rate, given a coupling.")
    electron_reorganization_ev: float | None = None
    electron_ion_half_ev: float | None = None
    electron_neutral_half_ev: float | None = None
    electron_rate_per_s: float | None = None
    homo_ev: float | None = None
    lumo_ev: float | None = None
    points: list[Point] = Field([], description="Each single point, with its checks.")


class RedoxDoc(MoleculeDoc):
    """One-electron potentials, from electronic energies without thermal corrections."""

    reference_electrode: str = ""
    reference_potential_v: float | None = Field(None, description="Its absolute potential.")
    koopmans_oxidation_v: float | None = None
    koopmans_reduction_v: float | None = None
    adiabatic_oxidation_v: float | None = None
    adiabatic_reduction_v: float | None = None
    points: list[Point] = Field([], description="Each single point, with its checks.")


class SingletTripletDoc(MoleculeDoc):
    """The lowest vertical singlet and triplet excitations."""

    s1_ev: float | None = None
    s1_oscillator_strength: float | None = None
    t1_ev: float | None = None
    singlet_triplet_gap_ev: float | None = None
