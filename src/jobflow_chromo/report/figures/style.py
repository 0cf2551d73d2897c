"""What all figures share: layout, colours, and how many generations and points they show."""

import html
import math
from collections.abc import Sequence
from itertools import batched
from typing import Any

import plotly.graph_objects as go
from plotly.colors import qualitative, sample_colorscale
from plotly.subplots import make_subplots

from jobflow_chromo.schemas.campaign import Record

GREEN, GREY, RED, BLUE, INK = "#1b7f5c", "#b8c2cc", "#c4553b", "#3b6fb6", "#1d2733"

MOST_POINTS = 2000
"""How many records a scatter plot shows: a browser takes seconds over ten thousand."""

_MOST_BANDS = 8
_AXIS = {"automargin": True, "showline": True, "linecolor": GREY, "ticks": "outside"}
_TEMPLATE = {
    "layout": {
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "colorway": qualitative.Safe,
        "margin": {"l": 50, "r": 15, "t": 25, "b": 45},
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.02, "traceorder": "normal"},
        "hovermode": "closest",
        "xaxis": _AXIS | {"showgrid": False, "zeroline": False},
        "yaxis": _AXIS | {"gridcolor": "#eef1f4", "zeroline": False},
    }
}


def figure(title: str, caption: str, x: str = "", y: str = "", **layout: Any) -> go.Figure:
    """Start a figure with these axis titles."""
    axes = {"xaxis_title": plain(x), "yaxis_title": plain(y)}
    meta = {"title": title, "caption": caption}
    return go.Figure(layout={"template": _TEMPLATE, "meta": meta, **axes, **layout})


def panels(title: str, caption: str, count: int, columns: int = 2) -> go.Figure:
    """Start a figure of several panels; `panel` addresses each."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    cells: list[dict[str, Any] | None] = [{} if n < count else None for n in range(rows * columns)]
    whole = figure(title, caption, height=max(380, 230 * rows))
    whole.layout.meta |= {"wide": columns > 2}
    return make_subplots(
        rows,
        columns,
        specs=[list(row) for row in batched(cells, columns, strict=True)],
        horizontal_spacing=0.3 / columns,
        vertical_spacing=0.42 / rows,
        figure=whole,
    )


def panel(whole: go.Figure, place: int, x: str, y: str) -> dict[str, str]:
    """Give a panel its axis titles, and return the arguments that put a trace into it."""
    suffix = str(place + 1) if place else ""
    whole.layout[f"xaxis{suffix}"].title = plain(x)
    whole.layout[f"yaxis{suffix}"].title = plain(y)
    return {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}


def plain(text: str) -> str:
    """Keep Plotly from reading a user's text as markup."""
    return html.escape(text, quote=False)


def whole_numbers(numbers: Sequence[int]) -> dict[str, int]:
    """Return the settings of an axis of generations, which has no ticks between them."""
    return {"dtick": math.ceil((max(numbers) - min(numbers) + 1) / 12), "tick0": 0}


def bands(records: Sequence[Record]) -> list[tuple[str, str, list[Record]]]:
    """Group records by generation, with a label and a colour; many generations are merged."""
    numbers = sorted({record.generation for record in records})
    groups = list(batched(numbers, math.ceil(len(numbers) / _MOST_BANDS), strict=False))
    shades = [0.85 * place / max(len(groups) - 1, 1) for place in range(len(groups))]
    return [
        (
            f"{group[0]}–{group[-1]}" if len(group) > 1 else str(group[0]),
            colour,
            [record for record in records if group[0] <= record.generation <= group[-1]],
        )
        for group, colour in zip(groups, sample_colorscale("Plasma", shades), strict=True)
    ]


def thinned[T](items: Sequence[T], most: int) -> Sequence[T]:
    """Return at most that many items, evenly spaced."""
    return items[:: max(math.ceil(len(items) / most), 1)]
