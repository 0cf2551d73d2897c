"""A campaign as one HTML page that opens offline."""

import gzip
import io
import json
from base64 import b64encode
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from jobflow_chromo.chem.elements import covalent_radii_angstrom
from jobflow_chromo.readers.atomic import replacing
from jobflow_chromo.report.accounts import cost_rows, failure_rows
from jobflow_chromo.report.figures import campaign_figures
from jobflow_chromo.report.leads import Entry, best_entries
from jobflow_chromo.report.methods import methods_paragraph
from jobflow_chromo.report.quantities import counted, headline, levels, wanted, written
from jobflow_chromo.report.structures import Structure, sdf_text, zipped
from jobflow_chromo.report.table import (
    COLUMNS,
    candidate_row,
    candidate_rows,
    column_names,
    generation_rows,
    write_rows,
)
from jobflow_chromo.schemas.campaign import Campaign

_LAST = {"reason": 1, "level": 2, "smiles": 3}
_FOLLOW_UP_COLUMNS = 4


def write_report(campaign: Campaign, path: Path | str) -> None:
    """Write the report of a campaign, finished or not."""
    environment = Environment(
        loader=PackageLoader(__package__, "web"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {
        "counted": counted,
        "levels": levels,
        "thousands": "{:,}".format,
        "wanted": wanted,
        "written": written,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    entries, rows = best_entries(campaign), candidate_rows(campaign)
    figures = campaign_figures(campaign)
    followed = dict.fromkeys(name for entry in entries for name in entry.follow_up_numbers)
    page = environment.get_template("page.html").render(
        campaign=campaign,
        entries=entries,
        names=headline(campaign),
        follow_up_names=[*followed][:_FOLLOW_UP_COLUMNS],
        captions={name: figure.layout.meta for name, figure in figures.items()},
        generations=generation_rows(campaign),
        failures=failure_rows(campaign),
        screens=failure_rows(campaign, "screened"),
        costs=cost_rows(campaign),
        methods=methods_paragraph(campaign),
        plotly=get_plotlyjs(),
        data={
            "figures": {name: json.loads(figure.to_json()) for name, figure in figures.items()},
            "models": [entry.structure and _model(entry.structure) for entry in entries],
            "candidates": _cells(rows),
            "files": {name: _packed(content) for name, content in _files(entries, rows).items()},
        },
    )
    with replacing(Path(path), durable=False) as file:
        file.write(page.encode())


def _model(structure: Structure) -> dict[str, Any]:
    """Describe a structure to the 3D view: centred, with its flattest side to the reader."""
    centred = structure.positions - structure.positions.mean(axis=0)
    axes = np.linalg.svd(centred)[2]
    axes[2] *= np.linalg.det(axes)  # A reflection would show the other enantiomer.
    return {
        "symbols": structure.symbols,
        "radii": covalent_radii_angstrom(structure.symbols).tolist(),
        "positions": (centred @ axes.T).round(3).tolist(),
        "bonds": structure.bonds,
    }


def _cells(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Lay out the table of all candidates, with its long texts last."""
    names = sorted(column_names(rows, COLUMNS), key=lambda name: _LAST.get(name, 0))
    return {"names": names, "rows": [[written(row.get(name)) for name in names] for row in rows]}


def _files(entries: list[Entry], rows: list[dict[str, Any]]) -> dict[str, bytes]:
    """Return each download by its file name."""
    geometries = {entry.file_name: entry.structure.xyz for entry in entries if entry.structure}
    texts = geometries | {
        "candidates.csv": _csv(rows),
        "best.csv": _csv([candidate_row(entry.record) for entry in entries]),
        "best.sdf": sdf_text((entry.record, entry.structure) for entry in entries),
    }
    return {name: text.encode() for name, text in texts.items()} | {"best.zip": zipped(geometries)}


def _csv(rows: list[dict[str, Any]]) -> str:
    write_rows(rows, text := io.StringIO(), COLUMNS)
    return text.getvalue()


def _packed(content: bytes) -> str:
    return b64encode(gzip.compress(content, compresslevel=3)).decode()
