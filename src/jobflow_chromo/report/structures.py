"""Candidates' geometries: for the 3D view, and as SDF and xyz files."""

import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TextIO

import numpy as np
from rdkit import Chem, rdBase

from jobflow_chromo.chem.bonding import Floats, Geometry
from jobflow_chromo.chem.elements import metal_atoms
from jobflow_chromo.chem.smiles import parse_as_written, sanitized
from jobflow_chromo.report.ranking import ranked
from jobflow_chromo.report.table import candidate_row
from jobflow_chromo.schemas.campaign import Campaign, Record
from jobflow_chromo.schemas.errors import InputError

_LONGEST_FILE_NAME = 80


@dataclass(frozen=True)
class Structure:
    """A geometry as the text of an xyz file, its atoms and bonds, and where it came from."""

    xyz: str
    origin: str
    symbols: list[str]
    positions: Floats
    bonds: list[tuple[int, int]]


def stored_structure(record: Record) -> Structure | None:
    """Return the geometry that a record's evaluation kept or, failing that, its follow-up."""
    for step, evaluation in (("evaluation", record.evaluation), ("follow-up", record.follow_up)):
        if evaluation and (xyz := evaluation.details.get("xyz")):
            return _read(xyz, f"the geometry that the {step} used")
    return None


def built_structure(record: Record) -> Structure | None:
    """Return a geometry made from a record's SMILES, if one can be."""
    from jobflow_chromo.chem.states import to_xyz
    from jobflow_chromo.chem.structures import embed_smiles

    try:
        xyz = to_xyz(embed_smiles(record.pick.smiles, conformers=1))
    except InputError:
        return None
    return _read(xyz, "a force-field geometry, on which nothing was computed")


def write_sdf(campaign: Campaign, file: TextIO) -> None:
    """Write every hit as SDF, best first, with the export's columns as its fields.

    A hit has its stored geometry, or else 2D coordinates.
    """
    hits = (record for record in ranked(campaign) if record.hit)
    file.write(sdf_text((record, stored_structure(record)) for record in hits))


def sdf_text(entries: Iterable[tuple[Record, Structure | None]]) -> str:
    """Write records as SDF. One whose SMILES can't be read has its fields, and no atoms."""
    with Chem.SDWriter(text := io.StringIO()) as writer, rdBase.BlockLogs():
        for record, structure in entries:
            molecule = _molecule(record.pick.smiles, structure)
            fields = candidate_row(record)
            if structure and molecule.GetNumConformers():
                fields["geometry"] = structure.origin
            molecule.SetProp("_Name", _line(record.pick.id))
            for name, value in fields.items():
                if value not in (None, ""):
                    molecule.SetProp(_line(name), _line(value))
            writer.write(molecule)
    return text.getvalue()


def xyz_file_name(rank: int, record: Record) -> str:
    """Name a record's xyz file so that any system takes it."""
    name = re.sub(r"[^A-Za-z0-9()+-]+", "_", record.pick.id)
    return f"{rank:03}_{name[:_LONGEST_FILE_NAME]}.xyz"


def zipped(files: dict[str, str]) -> bytes:
    """Pack named texts into a zip file."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def _read(xyz: str, origin: str) -> Structure | None:
    with rdBase.BlockLogs():
        atoms = Chem.MolFromXYZBlock(xyz)
    if atoms is None or not atoms.GetNumAtoms():
        return None
    symbols = [atom.GetSymbol() for atom in atoms.GetAtoms()]
    geometry = Geometry(symbols, atoms.GetConformer().GetPositions())
    bonds = [(first, second) for first, second in np.argwhere(np.triu(geometry.bonds)).tolist()]
    bonds += [(metal, donor) for metal in metal_atoms(symbols) for donor in geometry.donors(metal)]
    return Structure(xyz, origin, symbols, geometry.positions, bonds)


def _molecule(smiles: str, structure: Structure | None) -> Chem.Mol:
    """Return a SMILES's molecule, at the structure's positions if they have the same bonds."""
    try:
        flat = sanitized(parse_as_written(smiles))
    except InputError:
        return Chem.Mol()
    if structure is None:
        return flat
    whole = Chem.AddHs(flat)
    bonds = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in whole.GetBonds()]
    graph, order = _canonical([atom.GetSymbol() for atom in whole.GetAtoms()], bonds)
    other_graph, other_order = _canonical(structure.symbols, structure.bonds)
    if graph != other_graph:
        return flat
    conformer = Chem.Conformer(len(order))
    conformer.SetPositions(structure.positions[other_order][np.argsort(order)])
    whole.AddConformer(conformer)
    Chem.AssignStereochemistryFrom3D(whole)
    return whole


def _canonical(symbols: Sequence[str], bonds: list[tuple[int, int]]) -> tuple[str, list[int]]:
    """Return a text that only the same graph of atoms has, and their order in it."""
    graph = Chem.RWMol()
    for symbol in symbols:
        graph.AddAtom(Chem.AtomFromSmiles(f"[{symbol}]"))
    for first, second in bonds:
        graph.AddBond(first, second, Chem.BondType.SINGLE)
    text = Chem.MolToSmiles(graph)
    return text, list(graph.GetPropsAsDict(True, True)["_smilesAtomOutputOrder"])


def _line(value: Any) -> str:
    """Make one line of a value, which can't end a record or start a field."""
    text = str(value).lower() if isinstance(value, bool) else " ".join(str(value).split())
    return f"'{text}" if text.startswith(("$$$$", ">")) else text
