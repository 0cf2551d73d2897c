"""What a functional's name means: its self-consistent part, PT2 weights and dispersion."""

from dataclasses import dataclass
from functools import cache

from pyscf.dft import libxc
from pyscf.scf.dispersion import parse_dft, parse_disp

from jobflow_chromo.engines.pyscf.dispersion import D3, ChaiHeadGordon
from jobflow_chromo.schemas.calculation import Request
from jobflow_chromo.schemas.errors import InputError


@dataclass(frozen=True)
class Functional:
    """A functional's parts.

    Attributes
    ----------
    xc
        The self-consistent part, as PySCF spells it.
    pt2
        A double hybrid's weights of opposite-spin and same-spin correlation.
    dispersion
        The pairwise correction.
    vv10
        False where the dispersion correction replaces the non-local part of `xc`.
    """

    xc: str
    pt2: tuple[float, float] | None = None
    dispersion: D3 | ChaiHeadGordon | None = None
    vv10: bool = True


_DEFINED = {
    # The VWN-RPA forms; a user's PySCF configuration can change what the short names mean.
    "b3lyp": Functional("HYB_GGA_XC_B3LYP"),
    "b3p86": Functional("HYB_GGA_XC_B3P86"),
    "wb97x-d": Functional("HYB_GGA_XC_WB97X_D", dispersion=ChaiHeadGordon()),
    "wb97x-d3": Functional("HYB_GGA_XC_WB97X_D3", dispersion=D3.named("wb97x", "d3zero")),
    "b97-d3": Functional("GGA_XC_B97_D", dispersion=D3.named("b97d", "d3zero")),
    "b97-d3bj": Functional("GGA_XC_B97_D", dispersion=D3.named("b97d", "d3bj")),
    "b2plyp": Functional("0.53*HF+0.47*B88,0.73*LYP", (0.27, 0.27)),
    "b2gpplyp": Functional("0.65*HF+0.35*B88,0.64*LYP", (0.36, 0.36)),
    "pbe0-dh": Functional("0.5*HF+0.5*PBE,0.875*PBE", (0.125, 0.125)),
    "dsd-blyp-d3bj": Functional("0.71*HF+0.29*B88,0.54*LYP", (0.47, 0.40), D3.dsd(0.57, 5.4)),
    "dsd-pbeb95-d3bj": Functional(
        "0.66*HF+0.34*PBE,0.55*MGGA_C_BC95", (0.46, 0.09), D3.dsd(0.61, 6.2)
    ),
    "dsd-pbep86-d3bj": Functional("0.69*HF+0.31*PBE,0.44*P86", (0.52, 0.22), D3.dsd(0.48, 5.6)),
}


def _key(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


_NEED_DISPERSION = {
    code for name, code in libxc.XC_CODES.items() if name.endswith(("_D", "_D3", "_3C"))
}
_BY_KEY = {_key(name): value for name, value in _DEFINED.items()}


@cache
def functional(name: str) -> Functional:
    """Look up a functional by name; raise `InputError` if it can't be computed in full."""
    if known := _BY_KEY.get(_key(name)):
        return known
    try:
        xc, nlc, correction = parse_dft(name)
        base = _BY_KEY.get(_key(xc), Functional(xc))
        exact_exchange, terms = libxc.parse_xc(base.xc)
        libxc.rsh_coeff(base.xc)  # Raises for a range separation other than erf.
        needs_laplacian = libxc.needs_laplacian(base.xc)
    except (KeyError, ValueError, IndexError, NotImplementedError, RuntimeError) as error:
        raise InputError(f"PySCF doesn't know the functional {name!r}.") from error
    if not terms and not any(exact_exchange):
        raise InputError(f"PySCF doesn't know the functional {name!r}.")
    if needs_laplacian:
        raise InputError(f"PySCF can't run {name!r}, which needs the density's Laplacian.")
    if name.endswith("3c") or (
        correction is None and any(term in _NEED_DISPERSION for term, _ in terms)
    ):
        raise InputError(f"PySCF lacks the corrections that are part of {name!r}.")
    if correction is None:
        return base
    return Functional(base.xc, base.pt2, D3.named(*parse_disp(name)), nlc is not False)


def check_functionals(request: Request) -> None:
    """Raise `InputError` unless every functional can do the request's task on its elements."""
    for name in request.functionals:
        parts = functional(name)
        if parts.pt2 and request.task != "energy":
            what = {"optimize": "gradients", "smear": "smearing", "excite": "TDDFT"}[request.task]
            raise InputError(f"PySCF has no {what} for the double hybrid {name!r}.")
        # Dispersion changes neither occupations nor excitation energies.
        needed = parts.dispersion if request.task in ("energy", "optimize") else None
        if needed and (lacking := needed.lacks(request.symbols)):
            raise InputError(f"The dispersion term of {name!r} is not defined for {lacking}.")
