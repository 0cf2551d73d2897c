"""Find an engine by name, and refuse what it can't do."""

from contextlib import suppress
from importlib import import_module

from jobflow_chromo.engines.base import Engine
from jobflow_chromo.schemas.calculation import Request
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.levels import DEFAULT_BASIS, REFERENCE_FUNCTIONAL

_CLASSES = {"pyscf": "PySCF", "psi4": "Psi4", "xtb": "XTB"}


def get_engine(engine: str | Engine) -> Engine:
    """Return the built-in engine of that name, or the engine itself."""
    if isinstance(engine, Engine):
        return engine
    name = str(engine).lower()
    if name not in _CLASSES:
        raise InputError(f"There is no engine {engine!r}: choose from {', '.join(_CLASSES)}.")
    return getattr(import_module(f"jobflow_chromo.engines.{name}"), _CLASSES[name])()


def require_support(engine: Engine, request: Request) -> None:
    """Raise `InputError` if the engine can't answer the request, naming the engines that can."""
    reason = engine.unsupported(request)
    if reason is None:
        return
    if engine.method:
        names = [REFERENCE_FUNCTIONAL if f == engine.method else f for f in request.functionals]
        update = {"functionals": names, "basis": request.basis or DEFAULT_BASIS}
        request = request.model_copy(update=update)
    able = []
    for name in _CLASSES:
        with suppress(InputError):  # One that isn't installed is no help, and not the cause.
            able += [] if get_engine(name).unsupported(request) else [name]
    advice = f"; use the engine {' or '.join(able)}" if able else ""
    raise InputError(f"{reason.rstrip('.')}{advice}.")
