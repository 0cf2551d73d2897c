"""Basis sets with their core potentials and fitting sets, and the molecule built from them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.linalg
from pyscf import df, gto
from pyscf.lib.exceptions import BasisNotFoundError

from jobflow_chromo.schemas.calculation import Request, State, WorkerInput
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.levels import basis_by_element

FITTING_BASIS = "def2-universal-jkfit"


@cache
def load_basis(name: str, symbol: str) -> tuple[list[Any], list[Any]]:
    """Return an element's shells and its core potential, which is empty if there is none.

    PySCF looks in its own library and then in the Basis Set Exchange.
    """
    try:
        shells = gto.basis.load(name, symbol)
    except (BasisNotFoundError, AssertionError, KeyError, ValueError, FileNotFoundError) as error:
        raise InputError(f"PySCF finds no basis set {name!r} for {symbol}.") from error
    # PySCF files the potential of an augmented "-pp" set under the plain set's name.
    for source in dict.fromkeys([name, re.sub(r"^aug-?|w?c(?=v.z)", "", name)]):
        with suppress(BasisNotFoundError, FileNotFoundError, TypeError):
            if potential := gto.basis.load_ecp(source, symbol):
                return shells, potential
        if not _lacks_core(shells, symbol):
            return shells, []
    raise InputError(
        f"The basis set {name!r} has neither core functions nor a core potential for {symbol}."
    )


def _lacks_core(shells: list[Any], symbol: str) -> bool:
    """Say whether the shells can't hold a 1s electron: it gets under 85% of −Z²/2."""
    number = gto.charge(symbol)
    atom = gto.M(atom=[(symbol, (0, 0, 0))], basis={symbol: shells}, spin=number % 2, verbose=0)
    core = atom.intor("int1e_kin") + atom.intor("int1e_nuc")
    energies = scipy.linalg.eigvalsh(core, atom.intor("int1e_ovlp"))
    return number > 2 and energies[0] > -0.85 * number**2 / 2


def check_basis(request: Request) -> None:
    """Raise `InputError` unless the request's basis set covers its elements."""
    if request.basis is None:
        raise InputError("PySCF needs a basis set.")
    numbers = {symbol: gto.charge(symbol) for symbol in request.symbols}
    for symbol, name in basis_by_element(request.basis, numbers).items():
        load_basis(name, symbol)


def build_molecule(job: WorkerInput, coordinates_bohr: np.ndarray) -> gto.Mole:
    """Build the request's molecule, in its first state, at the given coordinates."""
    sets = {symbol: load_basis(name, symbol) for symbol, name in job.basis_by_element.items()}
    state = job.request.states[0]
    return gto.M(
        atom=list(zip(job.request.symbols, coordinates_bohr, strict=True)),
        unit="bohr",
        basis={symbol: shells for symbol, (shells, _) in sets.items()},
        ecp={symbol: potential for symbol, (_, potential) in sets.items() if potential},
        cart=job.cartesian,
        charge=state.charge,
        spin=state.multiplicity - 1,
        max_memory=job.attempt.memory_gb * 1000,
        verbose=0,
    )


def in_state(mol: gto.Mole, state: State) -> gto.Mole:
    """Return the same molecule with another charge and spin."""
    return mol.copy(deep=False).set(charge=state.charge, spin=state.multiplicity - 1)


def owners(mol: gto.Mole) -> np.ndarray:
    """Return the function × atom matrix that has a 1 where a function sits on an atom."""
    return np.repeat(np.eye(mol.natm), np.diff(mol.aoslice_by_atom()[:, 2:])[:, 0], axis=0)


def shell_blocks(mol: gto.Mole, width: float) -> list[tuple[int, int]]:
    """Cut the shells into ranges of about `width` functions."""
    starts = np.unique(mol.ao_loc[:-1] // max(int(width), 1), return_index=True)[1]
    return list(pairwise([*starts, mol.nbas]))


def fitting_basis(mol: gto.Mole) -> Mapping[str, Any]:
    """Choose each element's fitting set: the universal one, or an automatic one where that fails.

    Past krypton the universal set fits valence electrons only, and it ends at radon.
    """
    sets = {}
    for atom, symbol in enumerate(mol.elements):
        number = gto.charge(symbol)
        universal = number <= 36 or (number <= 86 and mol.atom_nelec_core(atom) > 0)
        sets[symbol] = FITTING_BASIS if universal else None
    automatic = {} if all(sets.values()) else df.autoaux(mol)
    return {symbol: name or automatic[symbol] for symbol, name in sets.items()}
