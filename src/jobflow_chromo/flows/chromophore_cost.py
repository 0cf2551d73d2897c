"""The CPU time that a chromophore's label should take; docs/benchmarks.md has the calibration."""

from rdkit import Chem

from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.chem.elements import parse_metal
from jobflow_chromo.flows.cost import PSI4_FACTOR, count_functions, scaled

# Each is a cost in CPU seconds at a size, and the power of the size with which it grows.
_XTB_LABEL = (3.5, 46, 2.0)  # By atoms.
_B3LYP_GAP = (42.0, 165, 2.0)  # By basis functions.
_GRID_AND_FIT = (1.0, 10, 0.8)  # A factor on that, by heavy atoms.

# The other steps, as multiples of the B3LYP gap, with their usual remedies.
_R_ND = 0.22
_QUINTET = 0.75
_FURTHER_FUNCTIONAL = 0.8
_OPTIMIZATIONS = 15.0


def atoms_of(smiles: str) -> list[str]:
    """List the elements of a complex's atoms."""
    complex_ = Complex.from_smiles(smiles)
    ligands = [Chem.AddHs(ligand.mol) for ligand in complex_.ligands]
    metal = parse_metal(complex_.metal)[0]
    return [metal, *(atom.GetSymbol() for ligand in ligands for atom in ligand.GetAtoms())]


def xtb_cpu_s(symbols: list[str]) -> float:
    """Return the cost of a label at the xTB level."""
    return scaled(_XTB_LABEL, len(symbols))


def dft_cpu_s(
    symbols: list[str], basis: str, functionals: int, optimized: bool, engine: str
) -> tuple[float, float]:
    """Return the cost of a funnel's first screens, and that of a whole label."""
    unit = scaled(_B3LYP_GAP, count_functions(symbols, basis)) * (
        PSI4_FACTOR if engine == "psi4" else 1
    )
    unit *= scaled(_GRID_AND_FIT, len(symbols) - symbols.count("H"))
    screens = xtb_cpu_s(symbols) + unit * (1 + _R_ND)
    rest = _QUINTET + _FURTHER_FUNCTIONAL * (functionals - 1) + _OPTIMIZATIONS * optimized
    return screens, screens + unit * rest
