"""The level of theory, which every Maker has."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self, get_args

from jobflow import Maker

from jobflow_chromo.engines.base import Engine
from jobflow_chromo.engines.choice import get_engine
from jobflow_chromo.schemas.calculation import Accuracy
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.levels import CONSENSUS_23, DEFAULT_BASIS, REFERENCE_FUNCTIONAL


@dataclass
class TheoryMaker(Maker):
    """A Maker with a level of theory. What its engine can't do is refused when it is created.

    Parameters
    ----------
    name
        The name of the job or flow.
    engine
        ``"pyscf"``, ``"psi4"``, ``"xtb"``, or an instance of any `Engine`.
    functional, basis
        By default B3LYP and LACVP*, or an engine's only method.
    accuracy
        ``"tight"`` converges further, on finer grids.
    state_control
        Search for the lowest open-shell state, and hold every functional to it.
    solvent
        The name of a solvent, for a polarisable continuum.
    """

    default_functional: ClassVar[str] = REFERENCE_FUNCTIONAL
    default_basis: ClassVar[str] = DEFAULT_BASIS

    name: str = "base calculation"
    engine: str | Engine = "pyscf"
    functional: str | None = None
    basis: str | None = None
    accuracy: Accuracy = "default"
    state_control: bool = True
    solvent: str | None = None

    def __post_init__(self) -> None:
        if self.accuracy not in get_args(Accuracy):
            raise InputError(f"The accuracy is {self.accuracy!r}: choose 'default' or 'tight'.")
        self.check()

    def check(self) -> None:
        """Raise `InputError` for what can't be done with any molecule."""
        raise NotImplementedError

    @property
    def program(self) -> Engine:
        """The engine that does the work."""
        return get_engine(self.engine)

    @property
    def functional_names(self) -> list[str]:
        """The functionals to run, in lower case."""
        return [(self.functional or self.program.method or self.default_functional).strip().lower()]

    @property
    def basis_name(self) -> str | None:
        """The basis set, or None for a semi-empirical method."""
        name = self.basis or (None if self.program.method else self.default_basis)
        return name and name.strip().lower()

    @property
    def level_of_theory(self) -> str:
        """The level in words, such as ``b3lyp/lacvp*``."""
        names = self.functional_names
        method = "consensus-23" if set(names) == set(CONSENSUS_23) else ",".join(names)
        basis = f"/{self.basis_name}" if self.basis_name else ""
        return method + basis + (f" in {self.solvent}" if self.solvent else "")

    def derive[Derived: TheoryMaker](self, kind: type[Derived], **changes: Any) -> Derived:
        """Make another kind of Maker at this level."""
        shared = {field.name: getattr(self, field.name) for field in fields(TheoryMaker)}
        del shared["name"]
        return kind(**shared | changes)

    def with_level(self, **changes: Any) -> Self:
        """Return a copy at another level; a functional or a basis is no change to xTB."""
        if get_engine(changes.get("engine", self.engine)).method:
            changes |= {"functional": None, "functionals": None, "basis": None}
        own = {field.name for field in fields(self)}
        return replace(self, **{key: value for key, value in changes.items() if key in own})


@dataclass
class ConsensusMaker(TheoryMaker):
    """A Maker that can compare functionals.

    Parameters
    ----------
    functionals
        Their names, where ``"consensus"`` stands for the 23. By default `functional` alone.
    """

    functionals: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.functionals is not None:
            self.functionals = expand_functionals(self.functionals)
        super().__post_init__()

    @property
    def functional_names(self) -> list[str]:
        """The functionals to run, in lower case."""
        return list(self.functionals or super().functional_names)


def expand_functionals(names: str | Sequence[str]) -> list[str]:
    """List functionals in lower case and without repeats, with the 23 for ``"consensus"``."""
    plain = [name.strip().lower() for name in ([names] if isinstance(names, str) else names)]
    if not plain:
        raise InputError("The list of functionals is empty.")
    groups = [CONSENSUS_23 if name == "consensus" else [name] for name in plain]
    return list(dict.fromkeys(name for group in groups for name in group))
