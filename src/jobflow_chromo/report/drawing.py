"""2D drawings of candidates."""

from collections import Counter

from rdkit import Chem
from rdkit.Chem import rdDepictor
from rdkit.Chem.Draw import rdMolDraw2D

from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.chem.smiles import parse_as_written, sanitized
from jobflow_chromo.schemas.errors import InputError

_WIDTH, _HEIGHT = 360, 150
_CARBANIONS = {"[CH-]": "CH<sup>-</sup>", "[CH2-]": "CH<sub>2</sub><sup>-</sup>"}


def drawing(smiles: str) -> str:
    """Draw a molecule as SVG, or give nothing for what is no SMILES.

    Ligands around a metal would overlap on paper, so each kind is drawn alone, its donors marked.
    """
    try:
        panels = _ligand_panels(Complex.from_smiles(smiles))
    except InputError:
        try:
            panels = [(sanitized(parse_as_written(smiles)), [], "")]
        except InputError:
            return ""
    molecules, donors, legends = map(list, zip(*panels, strict=True))
    for molecule in molecules:
        rdDepictor.Compute2DCoords(molecule)
        rdDepictor.NormalizeDepiction(molecule)
    canvas = rdMolDraw2D.MolDraw2DSVG(_WIDTH, _HEIGHT, _WIDTH // len(panels), _HEIGHT)
    options = canvas.drawOptions()
    options.clearBackground, options.legendFontSize, options.legendFraction = False, 20, 0.16
    options.setHighlightColour((1.0, 0.87, 0.6))
    canvas.DrawMolecules(molecules, donors, legends=legends)
    canvas.FinishDrawing()
    return str(canvas.GetDrawingText())


def _ligand_panels(complex_: Complex) -> list[tuple[Chem.Mol, list[int], str]]:
    panels = []
    for ligand, count in Counter(complex_.ligands).items():
        molecule = Chem.Mol(ligand.mol)
        for atom in molecule.GetAtoms():
            atom.SetAtomMapNum(0)
            # RDKit would leave out a carbanion's hydrogens.
            if atom.GetSmarts() in _CARBANIONS:
                atom.SetProp("atomLabel", _CARBANIONS[atom.GetSmarts()])
        panels.append((molecule, list(ligand.donors), f"{count} on {complex_.metal}"))
    return panels
