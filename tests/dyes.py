"""Polyenes with made-up absorption maxima that follow simple rules."""

from itertools import product
from pathlib import Path

ENDS = {"C": 0, "CO": 15, "CN(C)": 45, "N#C": 8, "Cl": 5, "CS": 25}
TAILS = {"C": 0, "C=O": 30, "C#N": 18, "[N+](=O)[O-]": 50, "Br": 6}
SOLVENTS = {"hexane": 0, "ethanol": 12}


def maximum_nm(end, length, tail, solvent="hexane"):
    return 190 + 35 * length + ENDS[end] + TAILS[tail] + SOLVENTS[solvent]


def write_tables():
    """Write train.csv without every seventh dye, computed.csv with all, and return those left."""
    dyes = list(product(ENDS, range(1, 7), TAILS))
    lines, computed, unseen = ["smiles,solvent,absorption_nm"], ["smiles,computed_ev"], {}
    for place, (end, length, tail) in enumerate(dyes):
        smiles = f"{end}{'C=C' * length}{tail}"
        computed.append(f"{smiles},{1240 / maximum_nm(end, length, tail) + 0.3:.4f}")
        if place % 7 == 3:
            unseen[smiles] = maximum_nm(end, length, tail)
        else:
            lines += [f"{smiles},{s},{maximum_nm(end, length, tail, s)}" for s in SOLVENTS]
    Path("train.csv").write_text("\n".join(lines))
    Path("computed.csv").write_text("\n".join(computed))
    return unseen
