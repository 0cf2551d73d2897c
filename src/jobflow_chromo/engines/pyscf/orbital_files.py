"""Molden and cube files."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pyscf.tools import cubegen, molden

from jobflow_chromo.engines.pyscf.excitations import ExcitedState
from jobflow_chromo.engines.pyscf.orbitals import Orbitals

_CUBE_SPACING_BOHR = 0.3
_CUBE_MARGIN_BOHR = 5.0


def write_orbitals(
    formats: Sequence[str], field: Any, orbitals: Orbitals, states: Sequence[ExcitedState]
) -> list[str]:
    """Write the ground state's orbitals and any transition orbitals, and name the files."""
    names = []
    if "molden" in formats:
        names.append("orbitals.molden")
        molden.from_scf(orbitals.install(field), names[-1])
        for number, state in enumerate(states, 1):
            names.append(f"nto_{number}.molden")
            weights = np.array(state.summary.nto_weights)
            pairs = np.hstack([state.holes[:, ::-1], state.electrons])
            signed = np.concatenate([-weights[::-1], weights])
            molden.from_mo(field.mol, names[-1], pairs, ene=signed, occ=abs(signed))
    if "cube" in formats:
        columns = {}
        for number, state in enumerate(states, 1):
            columns[f"nto_{number}_hole"] = state.holes[:, 0]
            columns[f"nto_{number}_electron"] = state.electrons[:, 0]
        if not states:
            columns = {
                name: orbitals.coefficients[channel][:, index]
                for name, (channel, index) in orbitals.frontier().items()
            }
        for name, column in columns.items():
            names.append(f"{name}.cube")
            cubegen.orbital(
                field.mol,
                names[-1],
                column,
                resolution=_CUBE_SPACING_BOHR,
                margin=_CUBE_MARGIN_BOHR,
            )
    return names
