"""A candidate's starting geometry."""

from collections.abc import Callable

from monty.json import jsanitize
from pymatgen.core import Molecule

from jobflow_chromo.chem.structures import embed_smiles
from jobflow_chromo.jobs.stint import CURRENT_STINT


def built_once(smiles: str, build: Callable[[str], Molecule] = embed_smiles) -> Molecule:
    """Build a starting geometry or, in a campaign, recall the one that its first job built.

    Another processor builds one that differs in the last digits, which no stored result matches.
    """
    if (stint := CURRENT_STINT.get()) is None:
        return build(smiles)
    if not (stored := stint.ledger.geometry(smiles)):
        stint.ledger.add_geometry(smiles, stored := jsanitize(build(smiles), strict=True))
    return Molecule.from_dict(stored)
