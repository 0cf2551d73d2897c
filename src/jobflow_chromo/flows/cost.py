"""What the evaluators' laws of cost share."""

from jobflow_chromo.chem.elements import ATOMIC_NUMBERS
from jobflow_chromo.schemas.levels import basis_by_element, is_cartesian

PSI4_FACTOR = 6.0
"""Psi4's cost as a multiple of the PySCF engine's."""


def count_functions(symbols: list[str], basis: str) -> int:
    """Count a molecule's basis functions."""
    from pyscf import gto

    from jobflow_chromo.engines.pyscf.basis import load_basis

    names = basis_by_element(basis, {symbol: ATOMIC_NUMBERS[symbol] for symbol in symbols})
    return gto.M(
        atom=[(symbol, (place, 0, 0)) for place, symbol in enumerate(symbols)],
        basis={symbol: load_basis(name, symbol)[0] for symbol, name in names.items()},
        cart=is_cartesian(basis),
        spin=None,
    ).nao


def scaled(law: tuple[float, float, float], size: int) -> float:
    """Apply a law: the seconds at a size, that size, and the power of the size."""
    seconds, at_size, power = law
    return seconds * (size / at_size) ** power
