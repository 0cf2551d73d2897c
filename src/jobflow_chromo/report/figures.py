"""A campaign's figures, as Plotly objects."""

from html import escape

import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from jobflow_chromo.report.table import generation_rows
from jobflow_chromo.schemas.campaign import Campaign

_LAYOUT = {
    "template": "simple_white",
    "height": 400,
    "margin": {"l": 60, "r": 10, "t": 35, "b": 50},
}
_GREEN = "#1b7f5c"


def property_plane(campaign: Campaign) -> go.Figure:
    """Plot the objective's first and last property by generation, with the target zone.

    A single property is plotted against the generation.
    """
    zone = campaign.header.zone
    x, y = next(iter(zone)), next(reversed(zone))
    known = [r for r in campaign.records if None not in (r.properties.get(x), r.properties.get(y))]
    across = "generation" if x == y else escape(x)
    figure = go.Figure(layout=_LAYOUT | {"xaxis_title": across, "yaxis_title": escape(y)})
    if not known:
        return figure
    last = known[-1].generation
    for number in sorted({record.generation for record in known}):
        records = [record for record in known if record.generation == number]
        figure.add_scatter(
            x=[number if x == y else record.properties[x] for record in records],
            y=[record.properties[y] for record in records],
            text=[escape(record.pick.id) for record in records],
            name=f"generation {number}",
            mode="markers",
            marker={
                "color": sample_colorscale("Plasma", 0.85 * number / max(last, 1))[0],
                "symbol": ["star" if record.hit else "circle" for record in records],
                "size": [13 if record.hit else 7 for record in records],
            },
        )
    edges = {}
    for axis, name in (("x", x), ("y", y)):
        values = [float(record.properties[name] or 0) for record in known]
        low, high = zone[name]
        edges[f"{axis}0"] = min(values) if low is None else low
        edges[f"{axis}1"] = max(values) if high is None else high
    if x == y:
        edges |= {"x0": -0.5, "x1": last + 0.5}
    figure.add_shape(type="rect", fillcolor=_GREEN, opacity=0.12, layer="below", **edges)
    return figure


def hits_by_generation(campaign: Campaign) -> go.Figure:
    """Plot what became of each generation's picks."""
    rows = generation_rows(campaign)[:-1]
    bars = {
        "hits": (_GREEN, [row["hits"] for row in rows]),
        "misses": ("#b8c2cc", [row["ok"] + row["screened"] - row["hits"] for row in rows]),
        "failed": ("#c4553b", [row["failed"] for row in rows]),
    }
    numbers = [str(row["generation"]) for row in rows]
    return go.Figure(
        [
            go.Bar(x=numbers, y=y, name=name, marker_color=colour)
            for name, (colour, y) in bars.items()
        ],
        _LAYOUT | {"barmode": "stack", "xaxis_title": "generation", "yaxis_title": "candidates"},
    )
