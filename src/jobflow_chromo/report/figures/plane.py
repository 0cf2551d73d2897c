"""The plane of two properties, after figures 2 and 6 of doi:10.1021/jacsau.2c00547."""

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, QhullError

from jobflow_chromo.report.figures.style import (
    GREEN,
    INK,
    MOST_POINTS,
    bands,
    figure,
    plain,
    thinned,
    whole_numbers,
)
from jobflow_chromo.report.quantities import headline, is_known, objective_settings
from jobflow_chromo.report.ranking import pareto_front, preference
from jobflow_chromo.schemas.campaign import SCORE, Campaign, Record

_GENERATION = "generation"
_CROWD = 400


def property_plane(
    campaign: Campaign, x: str | None = None, y: str | None = None, most: int = MOST_POINTS
) -> go.Figure | None:
    """Plot two properties, with the target zone, each generation's hull and the Pareto front.

    Parameters
    ----------
    campaign
        Finished or not.
    x, y
        By default the objective's first two. A single one is plotted against ``"generation"``.
    most
        About how many records to show. The hulls and the front are those of all.
    """
    names = headline(campaign)
    if not (names or (x and y)):
        return None
    x = x or (names[0] if len(names) > 1 else _GENERATION)
    y = y or next((name for name in names if name != x), x)
    records = [
        record
        for record in campaign.records
        if record.status != "failed" and all(is_known(_value(record, name)) for name in (x, y))
    ]
    if not records:
        return None
    hits = [record for record in records if record.hit]
    aims = {*campaign.header.zone, *objective_settings(campaign)} - {SCORE}
    front = pareto_front(campaign, hits, x, y) if {x, y} <= aims else []
    shown = {record.pick.id for record in _sample(records, hits, most) + front}

    caption = "Stars are hits."
    if x != _GENERATION:
        caption += " Each outline is a generation's convex hull."
    if zoned := bool({x, y} & campaign.header.zone.keys()):
        caption += " A circle in the shaded target zone missed another requirement, or the score."
    if front:
        caption += f" The front is that of the hits, for {_aim(campaign, x)}"
        caption += f" and {_aim(campaign, y)}."
    if len(records) < len(campaign.records):
        caption += f" {len(records):,} of {len(campaign.records):,} candidates have both values."
    if len(shown) < len(records):
        caption += f" Only {len(shown):,} are drawn, with hits favoured."
    plot = figure(f"{y} against {x}", caption, x, y, legend_title_text="generation")

    size = 7 if len(shown) < _CROWD else 4
    for label, colour, some in bands(records):
        if x != _GENERATION and (hull := _hull(_points(some, x, y))) is not None:
            line = {"color": colour, "width": 1}
            outline = {"name": "hull", "legendgroup": label, "showlegend": False, "line": line}
            plot.add_scatter(x=hull[0], y=hull[1], mode="lines", hoverinfo="skip", **outline)
        some = [record for record in some if record.pick.id in shown]
        marker = {
            "color": colour,
            "symbol": ["star" if record.hit else "circle" for record in some],
            "size": np.array([size * (2 if record.hit else 1) for record in some]),
            "line_width": 0,
        }
        _add_points(plot, some, x, y, name=label, legendgroup=label, mode="markers", marker=marker)
    if front:
        monotonic = all(preference(campaign, name)[1] is None for name in (x, y))
        style = {
            "mode": "lines+markers" if monotonic else "markers",
            "line": {"color": INK, "width": 1.5, "shape": "hv"},
            "marker": {"symbol": "circle-open", "size": 2 * size + 5, "color": INK},
        }
        _add_points(plot, front, x, y, name="Pareto front", **style)
    if zoned:
        _add_zone(plot, campaign, x, y)
    if x == _GENERATION:
        plot.update_xaxes(whole_numbers([record.generation for record in records]))
    return plot


def _value(record: Record, name: str) -> float | None:
    return record.generation if name == _GENERATION else record.properties.get(name)


def _points(records: list[Record], x: str, y: str) -> NDArray[np.float64]:
    """Return the coordinates, shaped axis × record."""
    return np.array([[_value(record, name) for record in records] for name in (x, y)], dtype=float)


def _sample(records: list[Record], hits: list[Record], most: int) -> list[Record]:
    """Thin out the misses first, so that rare hits are all kept; and keep every follow-up."""
    misses = [record for record in records if not record.hit]
    kept = thinned(hits, max(most // 2, most - len(misses), 1))
    followed = [record for record in hits if record.follow_up]
    return [*kept, *followed, *thinned(misses, max(most - len(kept), 1))]


def _aim(campaign: Campaign, name: str) -> str:
    sign, target = preference(campaign, name)
    if target is not None:
        return f"{name} near {target:g}"
    return f"{'low' if sign > 0 else 'high'} {name}"


def _hull(points: NDArray[np.float64]) -> NDArray[np.float64] | None:
    try:
        corners = ConvexHull(points.T).vertices
    except QhullError:  # Fewer than three points, or all on one line.
        return None
    return points[:, [*corners, corners[0]]]


def _add_points(plot: go.Figure, records: list[Record], x: str, y: str, **style: object) -> None:
    across, up = _points(records, x, y)
    plot.add_scatter(x=across, y=up, text=[plain(record.pick.id) for record in records], **style)


def _add_zone(plot: go.Figure, campaign: Campaign, x: str, y: str) -> None:
    """Shade the zone. An open side reaches a little past the points."""
    edges = {}
    for axis, name in (("x", x), ("y", y)):
        low, high = campaign.header.zone.get(name, (None, None))
        values = [v for record in campaign.records if is_known(v := _value(record, name))]
        values += [bound for bound in (low, high) if bound is not None]
        margin = 0.03 * (max(values) - min(values)) or 0.5
        edges[f"{axis}0"] = min(values) - margin if low is None else low
        edges[f"{axis}1"] = max(values) + margin if high is None else high
    line = {"color": GREEN, "dash": "dash", "width": 1}
    plot.add_shape(
        type="rect", fillcolor="rgba(27,127,92,0.1)", line=line, layer="between", **edges
    )
