"""Figures of what the candidates are made of, and of what each calculation said."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative
from rdkit import Chem

from jobflow_chromo.chem.elements import metal_name
from jobflow_chromo.chem.smiles import parse_as_written
from jobflow_chromo.report.figures.style import (
    BLUE,
    GREEN,
    GREY,
    RED,
    figure,
    panel,
    panels,
    plain,
)
from jobflow_chromo.report.quantities import by_functional, levels
from jobflow_chromo.report.ranking import ranked
from jobflow_chromo.schemas.campaign import Campaign
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.levels import CONSENSUS_23, RUNGS

_DATIVE, _HYDROGEN = Chem.MolFromSmarts("*->*"), Chem.MolFromSmarts("[#1]")
_SPLITTING = "splitting_kcal_mol"
_MOST_SPECTRA = 8
_SPECTRUM = ("excitations", "spectrum")
_STATE = (
    "f {oscillator_strength:.3f}; MLCT {mlct_fraction:.0%}, LMCT {lmct_fraction:.0%}, "
    "MC {mc_fraction:.0%}, LC {lc_fraction:.0%}"
)
_RUNG = {name: rung for rung, names in RUNGS.items() for name in names}
_FUNCTIONAL_AXIS = {"type": "category", "tickangle": -60, "dtick": 1}


class _Makeup(NamedTuple):
    """A complex's metal, and each of its ligands' donors and number of heavy atoms."""

    metals: list[str]
    donors: list[str]
    sizes: list[int]


def enrichment(campaign: Campaign) -> go.Figure | None:
    """Compare the metals, donors and ligand sizes of the first generation, later ones and hits."""
    groups: dict[tuple[str, str], list[_Makeup]] = {
        key: [] for key in (("generation 0", GREY), ("later picks", BLUE), ("hits", GREEN))
    }
    first, later, hits = groups.values()
    for record in campaign.records:
        if makeup := _makeup(record.pick.smiles):
            (later if record.generation else first).append(makeup)
            hits += [makeup] * record.hit
    if not (first or later):
        return None
    caption = "Generation 0 stands for the space, unless earlier results guided it. Donors and"
    caption += " sizes count each of a complex's ligands."
    plot = panels("What the search favoured", caption, 3, columns=3)
    metal_axes = panel(plot, 0, "metal", "share of complexes")
    donor_axes = panel(plot, 1, "donor atoms", "share of ligands")
    size_axes = panel(plot, 2, "", "heavy atoms in a ligand")
    for (label, colour), makeups in groups.items():
        if not makeups:
            continue
        metals, donors, sizes = ([v for one in makeups for v in one[part]] for part in range(3))
        style = {"name": f"{label} ({len(makeups):,})", "marker_color": colour}
        for values, axes in ((metals, metal_axes), (donors, donor_axes)):
            shares = {name: count / len(values) for name, count in Counter(values).items()}
            shown = {"legendgroup": label, "showlegend": axes is metal_axes}
            plot.add_bar(x=[*shares], y=[*shares.values()], **style, **shown, **axes)
        box = {"boxpoints": False, "boxmean": True, "legendgroup": label, "showlegend": False}
        plot.add_box(y=np.array(sizes), **style, **box, **size_axes)
    by_name, percent = {"categoryorder": "category ascending"}, {"tickformat": ".0%"}
    return plot.update_layout(
        xaxis=by_name | {"domain": [0, 0.17]},
        xaxis2=by_name | {"domain": [0.25, 0.76]},
        xaxis3={"domain": [0.84, 1], "showticklabels": False, "ticks": ""},
        yaxis=percent,
        yaxis2=percent,
    )


def votes_by_functional(campaign: Campaign) -> go.Figure | None:
    """Plot how many complexes each functional found low spin, and how many high spin."""
    if not (found := _functional_values(campaign, _SPLITTING)):
        return None
    caption = "In the order of Jacob's ladder. A bar is shorter where the functional failed, or"
    caption += " where the vote was lost before its turn."
    plot = figure("Votes by functional", caption, y="complexes", barmode="stack")
    low = [sum(value > 0 for value in values) for values in found.values()]
    high = [len(values) - ayes for values, ayes in zip(found.values(), low, strict=True)]
    for name, counts, colour in (("low spin", low, GREEN), ("high spin", high, RED)):
        plot.add_bar(x=[*map(plain, found)], y=counts, name=name, marker_color=colour)
    return plot.update_xaxes(_FUNCTIONAL_AXIS)


def values_by_functional(campaign: Campaign) -> go.Figure | None:
    """Plot each functional's values of the objective's first property that is a mean over them."""
    for name in campaign.header.zone:
        if found := _functional_values(campaign, name):
            break
    else:
        return None
    caption = f"Median, quartiles and extremes over the candidates, whose {name} is the mean."
    plot = figure(f"{name} by functional", caption, y=name)
    colours, seen = dict(zip(RUNGS, qualitative.Safe, strict=False)), set()
    for functional, values in found.items():
        rung = _RUNG.get(functional, "other")
        plot.add_box(
            y=np.array(values, dtype=np.float32),
            x0=plain(functional),
            name=rung,
            legendgroup=rung,
            showlegend=rung not in seen,
            marker_color=colours.get(rung, GREY),
            boxpoints=False,
        )
        seen.add(rung)
    return plot.update_xaxes(_FUNCTIONAL_AXIS)


def spectra(campaign: Campaign) -> go.Figure | None:
    """Plot the absorption spectra of the best records whose follow-up has one."""
    excited = [
        r for r in campaign.records if r.follow_up and all(map(r.follow_up.details.get, _SPECTRUM))
    ]
    if not excited:
        return None
    best = ranked(campaign.model_copy(update={"records": excited}))[:_MOST_SPECTRA]
    caption = f"At {'; '.join(levels(r.follow_up for r in best))}, with Lorentzian lines. Each dot"
    caption += " is a state: point at it for its strength and character."
    if len(best) < len(excited):
        caption += f" These are the best {len(best)} of {len(excited)}."
    plot = panels("Absorption spectra", caption, len(best), columns=4)
    for place, record in enumerate(best):
        assert record.follow_up
        states, curve = (record.follow_up.details[key] for key in _SPECTRUM)
        name = plain(record.pick.id)
        axes = panel(plot, place, "energy (eV)", "" if place % 4 else "strength per eV")
        style = {"name": name, "line_color": BLUE, "showlegend": False, **axes}
        grid, heights = np.float32([curve["energy_ev"], curve["intensity_per_ev"]])
        plot.add_scatter(x=grid, y=heights, hoverinfo="skip", **style)
        energies = [state["energy_ev"] for state in states]
        plot.add_scatter(
            x=energies,
            y=np.interp(energies, grid, heights),
            text=list(map(_STATE.format_map, states)),
            mode="markers",
            marker_size=5,
            **style,
        )
        above = {"xref": f"{axes['xaxis']} domain", "yref": f"{axes['yaxis']} domain"}
        plot.add_annotation(text=name, x=0.5, y=1, yanchor="bottom", showarrow=False, **above)
    return plot.update_xaxes(matches="x").update_layout(xaxis_matches=None)


def _makeup(smiles: str) -> _Makeup | None:
    """Read a complex with dative bonds. Making a `Complex` is too slow for thousands."""
    if "->" not in smiles and "<-" not in smiles:
        return None
    try:
        whole = parse_as_written(smiles)
        bonds = [whole.GetBondBetweenAtoms(*pair) for pair in whole.GetSubstructMatches(_DATIVE)]
        metal = bonds[0].GetEndAtom()
        name = metal_name(metal.GetSymbol(), metal.GetFormalCharge())
    except InputError, IndexError:
        return None
    donors = {bond.GetBeginAtomIdx(): bond.GetBeginAtom().GetSymbol() for bond in bonds}
    cut = Chem.RWMol(whole)
    for donor in donors:
        cut.RemoveBond(donor, metal.GetIdx())
    hydrogens = {atom for (atom,) in whole.GetSubstructMatches(_HYDROGEN)}
    makeup = _Makeup([name], [], [])
    for atoms in Chem.GetMolFrags(cut):
        if symbols := sorted(symbol for donor, symbol in donors.items() if donor in atoms):
            makeup.donors.append("".join(symbols))
            makeup.sizes.append(len(set(atoms) - hydrogens))
    return makeup


def _functional_values(campaign: Campaign, name: str) -> dict[str, list[float]]:
    """Gather each functional's values of a property, in the order of the rungs."""
    found: dict[str, list[float]] = {functional: [] for functional in CONSENSUS_23}
    for record in campaign.records:
        for functional, value in by_functional(record.evaluation, name).items():
            if value is not None:
                found.setdefault(functional, []).append(value)
    return {functional: values for functional, values in found.items() if values}
