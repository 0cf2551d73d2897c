"""A campaign as one HTML page that opens offline."""

from base64 import b64encode
from collections import Counter
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs
from rdkit import Chem, rdBase
from rdkit.Chem import rdCoordGen
from rdkit.Chem.Draw import rdMolDraw2D

from jobflow_chromo.report.figures import hits_by_generation, property_plane
from jobflow_chromo.report.table import generation_rows
from jobflow_chromo.schemas.campaign import SCORE, Campaign

_MOST_DRAWN = 100
_NEAR_MISSES = 8


def write_report(campaign: Campaign, path: Path | str) -> None:
    """Write the report of a campaign, finished or not."""
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"number": _number, "drawing": _drawing}
    evaluations = [record.evaluation for record in campaign.records if record.evaluation]
    ranked = sorted(campaign.records, key=lambda record: -(record.properties.get(SCORE) or 0))
    hits = [record for record in ranked if record.hit]
    figures = (property_plane(campaign), hits_by_generation(campaign))
    page = environment.get_template("page.html").render(
        campaign=campaign,
        hits=hits or [r for r in ranked[:_NEAR_MISSES] if r.properties.get(SCORE) is not None],
        most_drawn=_MOST_DRAWN,
        generations=generation_rows(campaign),
        levels=sorted({e.level for e in evaluations if e.status != "screened"} - {""}),
        failures=Counter(e.reason for e in evaluations if e.status == "failed").most_common(),
        names=list(dict.fromkeys(name for e in evaluations for name in e.properties)),
        figures=[figure.to_html(full_html=False, include_plotlyjs=False) for figure in figures],
        plotly=get_plotlyjs(),
    )
    Path(path).write_text(page, encoding="utf-8")


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) < 10 else f"{value:.1f}"
    return "–" if value is None else value


def _drawing(smiles: str) -> str:
    """Draw a molecule as an SVG data address, or give nothing for what is no SMILES.

    Ligands around a metal would overlap on paper, so each kind is drawn alone, its donors marked.
    """
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles)
    if molecule is None:
        return ""
    if dative := [b for b in molecule.GetBonds() if b.GetBondType() == Chem.BondType.DATIVE]:
        ligands = Chem.RWMol(molecule)
        for bond in dative:
            ligands.GetAtomWithIdx(bond.GetBeginAtomIdx()).SetAtomMapNum(1)
        for metal in sorted({bond.GetEndAtomIdx() for bond in dative}, reverse=True):
            ligands.RemoveAtom(metal)
        kinds = dict.fromkeys(Chem.MolToSmiles(ligands).split("."))
        molecule = Chem.MolFromSmiles(".".join(kinds))
    donors = [atom.GetIdx() for atom in molecule.GetAtoms() if atom.GetAtomMapNum()]
    for atom in molecule.GetAtoms():
        atom.SetAtomMapNum(0)
    rdCoordGen.AddCoords(molecule)
    canvas = rdMolDraw2D.MolDraw2DSVG(300, 200)
    rdMolDraw2D.PrepareAndDrawMolecule(canvas, molecule, highlightAtoms=donors)
    canvas.FinishDrawing()
    return f"data:image/svg+xml;base64,{b64encode(canvas.GetDrawingText().encode()).decode()}"
