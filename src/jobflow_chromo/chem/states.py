"""A molecule's charge and multiplicity: read, changed, and written down."""

from numpy.typing import ArrayLike
from pymatgen.core import Molecule

from jobflow_chromo.schemas.calculation import State
from jobflow_chromo.schemas.errors import InputError


def state_of(molecule: Molecule) -> State:
    """Return a molecule's charge and multiplicity."""
    if molecule.charge != round(molecule.charge):
        raise InputError(f"The charge is {molecule.charge:g}, which is not a whole number.")
    return State(charge=round(molecule.charge), multiplicity=molecule.spin_multiplicity)


def ion_of(state: State, added_electrons: int, multiplicity: int | None = None) -> State:
    """Remove an α electron (−1) or add a β one (+1), unless the multiplicity is given."""
    unpaired = abs(state.multiplicity - 2)
    return State(charge=state.charge - added_electrons, multiplicity=multiplicity or unpaired + 1)


def remake(
    molecule: Molecule, state: State | None = None, coordinates: ArrayLike | None = None
) -> Molecule:
    """Copy a molecule into another state or geometry. The next job checks that state."""
    state = state or state_of(molecule)
    return Molecule(
        molecule.species,
        molecule.cart_coords if coordinates is None else coordinates,
        charge=state.charge,
        spin_multiplicity=state.multiplicity,
        charge_spin_check=False,
        site_properties=molecule.site_properties,
        properties=molecule.properties,
    )


def to_xyz(molecule: Molecule) -> str:
    """Write an xyz file whose comment gives the state, so that reading it back needs no options."""
    count, _, atoms = str(molecule.to(fmt="xyz")).split("\n", 2)
    state = state_of(molecule)
    return f"{count}\ncharge={state.charge} multiplicity={state.multiplicity}\n{atoms}\n"
