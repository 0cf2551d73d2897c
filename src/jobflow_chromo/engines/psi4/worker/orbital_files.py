"""Molden and cube files."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from psi4 import core

from .kohn_sham import KohnSham, Solution
from .shapes import Array, Transition


def write_cubes(
    model: KohnSham, solution: Solution, transitions: Sequence[Transition]
) -> list[str]:
    """Save each transition's leading pair of orbitals or, without any, the HOMO and the LUMO."""
    columns: dict[str, Array] = {}
    for number, (_, holes, electrons) in enumerate(transitions, 1):
        columns |= {f"nto_{number}_hole": holes[0], f"nto_{number}_electron": electrons[0]}
    columns = columns or {name: orbital for name, (_, orbital) in solution.frontier().items()}
    writer = core.CubeProperties(model.wfn)
    for stem, column in columns.items():
        writer.compute_orbitals(core.Matrix.from_array(column[:, None]), [0], ["x"], "draft")
        next(Path().glob("draft*.cube")).replace(f"{stem}.cube")
    return [f"{stem}.cube" for stem in columns]


def write_moldens(model: KohnSham, transitions: Sequence[Transition]) -> list[str]:
    """Save the orbitals, then each transition's: a hole's energy is minus its weight."""
    wfn, names = model.wfn, ["orbitals.molden"]
    wfn.write_molden(names[0], do_virtual=True)
    # Psi4 writes only whole wavefunctions, but its writer needs little of one.
    for number, (weights, holes, electrons) in enumerate(transitions, 1):
        names.append(f"nto_{number}.molden")
        columns = core.Matrix.from_array(np.vstack([holes, electrons]).T)
        levels = core.Vector.from_array(np.concatenate([-weights, weights]))
        halves = core.Vector.from_array(abs(levels.np) / 2)
        parts = {"nmopi": columns.coldim(), "same_a_b_orbs": True, "same_a_b_dens": True}
        for spin in "ab":
            parts |= {f"C{spin}": columns, f"epsilon_{spin}": levels, f"occupation_{spin}": halves}
        shared = "basisset", "molecule", "aotoso", "mintshelper", "nirrep", "nso"
        getters = {name: getattr(wfn, name) for name in shared}
        getters |= {name: lambda value=value: value for name, value in parts.items()}
        core.Wavefunction.write_molden(SimpleNamespace(**getters), names[-1], do_virtual=True)
    return names
