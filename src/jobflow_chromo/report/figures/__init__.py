"""A campaign's figures, as Plotly objects.

Each function returns None if the records hold nothing for its figure. A figure's title and caption
are in its ``layout.meta``.
"""

import plotly.graph_objects as go

from jobflow_chromo.report.figures.chemistry import (
    enrichment,
    spectra,
    values_by_functional,
    votes_by_functional,
)
from jobflow_chromo.report.figures.model import calibration, model_error, parity
from jobflow_chromo.report.figures.plane import property_plane
from jobflow_chromo.report.figures.progress import (
    elite_share,
    generator_statistics,
    hits_by_generation,
    score_distributions,
)
from jobflow_chromo.report.quantities import headline
from jobflow_chromo.schemas.campaign import SCORE, Campaign

__all__ = [
    "calibration",
    "campaign_figures",
    "elite_share",
    "enrichment",
    "generator_statistics",
    "hits_by_generation",
    "model_error",
    "parity",
    "property_plane",
    "score_distributions",
    "spectra",
    "values_by_functional",
    "votes_by_functional",
]

_MOST_PLANES = 3
_FIGURES = (
    property_plane,
    hits_by_generation,
    elite_share,
    score_distributions,
    generator_statistics,
    model_error,
    calibration,
    parity,
    enrichment,
    votes_by_functional,
    values_by_functional,
    spectra,
)


def campaign_figures(campaign: Campaign) -> dict[str, go.Figure]:
    """Return every figure that the records allow, by the name of its function.

    With over two properties there are further planes, such as ``property_plane_2``.
    """
    figures = {make.__name__: make(campaign) for make in _FIGURES}
    further = [name for name in headline(campaign) if name != SCORE][2 : _MOST_PLANES + 1]
    planes = {"property_plane": figures["property_plane"]} | {
        f"property_plane_{number}": property_plane(campaign, y=name)
        for number, name in enumerate(further, 2)
    }
    return {name: figure for name, figure in (planes | figures).items() if figure is not None}
