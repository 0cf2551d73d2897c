"""Figures of how a search went, generation by generation."""

import numpy as np
import plotly.graph_objects as go

from jobflow_chromo.report.figures.style import (
    BLUE,
    GREEN,
    GREY,
    RED,
    bands,
    figure,
    panel,
    panels,
    whole_numbers,
)
from jobflow_chromo.report.quantities import is_known
from jobflow_chromo.report.table import generation_rows, statistic_names
from jobflow_chromo.schemas.campaign import SCORE, Campaign


def hits_by_generation(campaign: Campaign) -> go.Figure | None:
    """Plot what became of each generation's picks, and the promising share of the space."""
    if not (rows := generation_rows(campaign)[:-1]):
        return None
    numbers = [row["generation"] for row in rows]
    promising = [row.get("promising") for row in rows]
    caption = "What became of each generation's picks."
    if any(promising):
        caption += " The line is the share of the space to which the generation's model gave more"
        caption += " than one chance in three."
    plot = figure("Hits a generation", caption, "generation", "candidates", barmode="stack")
    bars = {
        "hits": (GREEN, [row["hits"] for row in rows]),
        "misses": (GREY, [row["ok"] - row["hits"] for row in rows]),
        "screened": ("#d9cba5", [row["screened"] for row in rows]),
        "failed": (RED, [row["failed"] for row in rows]),
        "pending": ("#e8ecf0", [row["pending"] for row in rows]),
    }
    for name, (colour, counts) in bars.items():
        if any(counts):
            plot.add_bar(x=numbers, y=counts, name=name, marker_color=colour, showlegend=True)
    if any(promising):
        line = {"mode": "lines+markers", "line_color": BLUE, "yaxis": "y2"}
        plot.add_scatter(x=numbers, y=promising, name="promising", **line)
        share = {"title": "promising", "tickformat": ".2~p", "rangemode": "tozero"}
        beside = {"overlaying": "y", "side": "right", "showgrid": False, "tickmode": "auto"}
        plot.update_layout(yaxis2=share | beside)
    return plot.update_xaxes(whole_numbers(numbers))


def elite_share(campaign: Campaign) -> go.Figure | None:
    """Plot the share of a generator's molecules that were hits, by generation."""
    rows = generation_rows(campaign)[:-1] if statistic_names(campaign) else []
    if not (rows := [row for row in rows if row.get("elite_share") is not None]):
        return None
    caption = "Hits among each generation's evaluated molecules, as the evaluator judges them."
    plot = figure("Elite share", caption, "generation", "elite share")
    numbers, shares = ([row[name] for row in rows] for name in ("generation", "elite_share"))
    plot.add_scatter(x=numbers, y=shares, mode="lines+markers", line_color=GREEN)
    plot.update_yaxes(tickformat=".3~p", rangemode="tozero")
    return plot.update_xaxes(whole_numbers(numbers))


def generator_statistics(campaign: Campaign) -> go.Figure | None:
    """Plot what a generator says of its samples, by generation."""
    if not (names := statistic_names(campaign)):
        return None
    caption = "A generator that collapses on a few molecules shows here, whatever its elite share."
    plot = panels("The generator's samples", caption, len(names), columns=3)
    numbers = [generation.number for generation in campaign.generations]
    for place, name in enumerate(names):
        values = [generation.statistics.get(name) for generation in campaign.generations]
        line = {"mode": "lines+markers", "line_color": BLUE, "showlegend": False, "name": ""}
        plot.add_scatter(x=numbers, y=values, **line, **panel(plot, place, "generation", name))
    return plot.update_xaxes(whole_numbers(numbers)).update_yaxes(rangemode="tozero")


def score_distributions(campaign: Campaign) -> go.Figure | None:
    """Plot the objective's score, as a box for each generation."""
    if not (scored := [r for r in campaign.records if is_known(r.properties.get(SCORE))]):
        return None
    caption = "Median, quartiles and extremes; the dashed line is the mean."
    plot = figure("Scores", caption, "generation", SCORE, showlegend=False, xaxis_type="category")
    for label, colour, records in bands(scored):
        scores = np.array([record.properties[SCORE] for record in records], dtype=float)
        plot.add_box(y=scores, name=label, marker_color=colour, boxpoints=False, boxmean=True)
    return plot
