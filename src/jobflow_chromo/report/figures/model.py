"""Figures of how the surrogate's predictions held, on picks that it had not yet seen."""

from itertools import groupby
from statistics import NormalDist, fmean

import numpy as np
import plotly.graph_objects as go

from jobflow_chromo.report.figures.style import (
    BLUE,
    GREEN,
    GREY,
    MOST_POINTS,
    figure,
    panel,
    panels,
    plain,
    thinned,
    whole_numbers,
)
from jobflow_chromo.report.table import Prediction, predictions
from jobflow_chromo.schemas.campaign import Campaign

_CLAIMED = [step / 20 for step in range(20)]
_DIAGONAL = {"mode": "lines", "line": {"color": GREY, "dash": "dash"}, "showlegend": False}


def model_error(campaign: Campaign) -> go.Figure | None:
    """Plot each property's mean absolute error, by generation."""
    if not (found := _predicted(campaign)):
        return None
    caption = "The mean absolute error on each generation's picks, of the model that chose them."
    plot = panels("Model error", caption, len(found))
    for place, (name, some) in enumerate(found.items()):
        groups = groupby(some, key=lambda one: one.record.generation)
        errors = {number: fmean(one.error for one in group) for number, group in groups}
        axes = panel(plot, place, "generation", f"error of {name}")
        plot.add_bar(x=[*errors], y=[*errors.values()], name="", marker_color=BLUE, **axes)
    plot.update_xaxes(whole_numbers([record.generation for record in campaign.records]))
    return plot.update_layout(showlegend=False)


def calibration(campaign: Campaign) -> go.Figure | None:
    """Plot how often the model's intervals held the value, against how often they should."""
    if not (found := _predicted(campaign)):
        return None
    caption = "Below the diagonal the model was too sure of itself, and above it too cautious."
    plot = figure("Calibration", caption, "the interval's probability", "picks inside it")
    reaches = [NormalDist().inv_cdf((1 + claimed) / 2) for claimed in _CLAIMED]
    for name, some in found.items():
        held = [fmean(one.within(spreads) for one in some) for spreads in reaches]
        label = f"{plain(name)} ({len(some):,} picks)"
        plot.add_scatter(x=_CLAIMED, y=held, name=label, mode="lines+markers", showlegend=True)
    plot.add_scatter(x=[0, 1], y=[0, 1], hoverinfo="skip", **_DIAGONAL)
    return plot.update_xaxes(tickformat=".0%").update_yaxes(tickformat=".0%")


def parity(campaign: Campaign) -> go.Figure | None:
    """Plot each property's predicted values against the evaluated ones."""
    if not (found := _predicted(campaign)):
        return None
    most = max(MOST_POINTS // len(found), 1)
    caption = "Each prediction was stored before its candidate was evaluated. Hits are green."
    if any(len(some) > most for some in found.values()):
        caption += f" A panel draws at most {most:,}."
    plot = panels("Predicted against evaluated", caption, len(found))
    for place, (name, every) in enumerate(found.items()):
        some = thinned(every, most)
        points = np.array([(one.value, one.mean) for one in some], dtype=float).T
        axes, ends = panel(plot, place, name, "predicted"), [points.min(), points.max()]
        plot.add_scatter(x=ends, y=ends, hoverinfo="skip", **_DIAGONAL, **axes)
        shades = {"colorscale": [BLUE, GREEN], "cmin": 0, "cmax": 1, "size": 6, "opacity": 0.7}
        plot.add_scatter(
            x=points[0],
            y=points[1],
            text=[plain(one.record.pick.id) for one in some],
            marker=shades | {"color": np.array([one.record.hit for one in some], dtype=np.int8)},
            mode="markers",
            name="",
            **axes,
        )
    return plot.update_layout(showlegend=False)


def _predicted(campaign: Campaign) -> dict[str, list[Prediction]]:
    found = {name: predictions(campaign.records, name) for name in campaign.header.zone}
    return {name: some for name, some in found.items() if some}
