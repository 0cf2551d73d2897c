"""Parse SMILES, with or without a metal, into a form that doesn't depend on their spelling."""

from rdkit import Chem, rdBase

from jobflow_chromo.chem.elements import METALS
from jobflow_chromo.schemas.errors import InputError

MAX_SMILES_LENGTH = 2_000

DONOR_MAP = 1
"""The atom map number that marks a donor atom."""

_NEUTRAL_CARBENE = Chem.MolFromSmarts("[#6X2v2+0]-[#7X3+0,#8X2+0,#16X2+0]")
_YLIDE_CARBENE = Chem.MolFromSmarts("[#6X2-]=[#7X3+,#8X2+,#16X2+]")


def parse_as_written(smiles: str) -> Chem.Mol:
    """Parse without any chemistry, so that atoms (``[H]`` too) keep their places in the text."""
    if len(smiles) > MAX_SMILES_LENGTH:
        raise InputError(f"the SMILES is longer than the limit of {MAX_SMILES_LENGTH:,} characters")
    if not smiles:
        raise InputError("the SMILES is empty")
    options = Chem.SmilesParserParams()
    options.sanitize = options.removeHs = options.parseName = False
    with rdBase.BlockLogs():
        # RDKit silently stops reading at a character that isn't ASCII.
        mol = Chem.MolFromSmiles(smiles, options) if smiles.isascii() else None
    if mol is None:
        raise InputError(f"{smiles!r} is not a valid SMILES")
    return mol


def sanitized(mol: Chem.Mol) -> Chem.Mol:
    """Check valences, perceive aromaticity and stereochemistry, and make hydrogens implicit."""
    with rdBase.BlockLogs():
        mol = Chem.Mol(mol)
        if Chem.DetectChemistryProblems(mol):
            _dearomatize_carbenes(mol)
        try:
            Chem.SanitizeMol(mol)
        except Chem.MolSanitizeException as error:
            cause = " ".join(str(error).split())
            raise InputError(f"the SMILES is not a valid structure ({cause})") from error
        Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
        return Chem.RemoveHs(mol)


def detach_metal(mol: Chem.Mol) -> tuple[Chem.Mol, str, int]:
    """Take the one metal atom out of a molecule from `parse_as_written`.

    A covalent bond to the metal leaves its electrons with the donor; a double bond to carbon
    leaves a carbene.

    Returns
    -------
    tuple
        The ligands, not yet sanitized, with their donors marked by `DONOR_MAP`; the metal's
        symbol; and its oxidation state.
    """
    mol = Chem.RWMol(mol)
    metals = [atom for atom in mol.GetAtoms() if atom.GetSymbol() in METALS]
    if len(metals) != 1:
        raise InputError(f"the SMILES has {len(metals)} metal atoms, not one")
    [metal] = metals
    with rdBase.BlockLogs():
        Chem.SanitizeMol(mol, Chem.SANITIZE_CLEANUP_ORGANOMETALLICS)
    mol.UpdatePropertyCache(strict=False)
    for atom in mol.GetAtoms():
        atom.SetAtomMapNum(0)
    symbol, oxidation_state = metal.GetSymbol(), metal.GetFormalCharge()
    for bond in metal.GetBonds():
        donor = bond.GetOtherAtom(metal)
        donor.SetAtomMapNum(DONOR_MAP)
        dative = bond.GetBondType() == Chem.BondType.DATIVE
        if dative and donor.GetIsAromatic() and donor.GetDegree() == 3:
            donor.SetNoImplicit(True)
        else:
            donor.SetNumExplicitHs(donor.GetTotalNumHs())
            donor.SetNoImplicit(True)
        order = 0 if dative else int(bond.GetBondTypeAsDouble())
        if not (order == 2 and donor.GetSymbol() == "C"):
            donor.SetFormalCharge(donor.GetFormalCharge() - order)
            oxidation_state += order
        # The lone pair that replaces the bond counts as the last neighbour.
        if [b.GetIdx() for b in donor.GetBonds()][::-1].index(bond.GetIdx()) % 2:
            donor.InvertChirality()
    mol.RemoveAtom(metal.GetIdx())
    return mol.GetMol(), symbol, oxidation_state


def skeleton(mol: Chem.Mol) -> Chem.Mol:
    """Drop bond orders and charges, so that resonance forms, such as acac's two ends, are alike."""
    bare = Chem.AddHs(mol)
    Chem.RemoveStereochemistry(bare)
    for atom in bare.GetAtoms():
        atom.SetFormalCharge(0)
        atom.SetIsAromatic(False)
        atom.SetNoImplicit(True)
    for bond in bare.GetBonds():
        bond.SetBondType(Chem.BondType.SINGLE)
        bond.SetIsAromatic(False)
    return bare


def with_ylide_carbenes(mol: Chem.Mol) -> Chem.Mol:
    """Write every carbene next to N, O or S as one ylide, whichever way it was drawn.

    RDKit takes a neutral carbene for a diradical and can't read one in an aromatic ring. The ylide,
    as in ``C[n+]1ccn(C)[c-]1``, is a closed shell that survives any round trip.
    """
    mol = Chem.Mol(mol)
    Chem.Kekulize(mol, clearAromaticFlags=True)
    for carbon, partner in mol.GetSubstructMatches(_YLIDE_CARBENE):
        _polarize(mol, carbon, partner, 0)
    Chem.SanitizeMol(mol)
    while pairs := mol.GetSubstructMatches(_NEUTRAL_CARBENE):
        rank = list(Chem.CanonicalRankAtoms(mol))
        carbon, partner = min(
            pairs, key=lambda p: (mol.GetAtomWithIdx(p[1]).GetAtomicNum() != 7, rank[p[1]])
        )
        Chem.Kekulize(mol, clearAromaticFlags=True)
        _polarize(mol, carbon, partner, 1)
        Chem.SanitizeMol(mol)
    return mol


def _polarize(mol: Chem.Mol, carbon: int, partner: int, charge: int) -> None:
    order = Chem.BondType.DOUBLE if charge else Chem.BondType.SINGLE
    mol.GetBondBetweenAtoms(carbon, partner).SetBondType(order)
    for index, sign in ((carbon, -1), (partner, 1)):
        atom = mol.GetAtomWithIdx(index)
        atom.SetNumExplicitHs(atom.GetTotalNumHs())
        atom.SetNoImplicit(True)
        atom.SetNumRadicalElectrons(0)
        atom.SetFormalCharge(sign * charge)


def _dearomatize_carbenes(mol: Chem.Mol) -> None:
    """Turn the ``[c]`` of ``Cn1ccn(C)[c]1``, which has no Kekulé form, into ``[C]``."""
    for atom in mol.GetAtoms():
        bare = atom.GetNoImplicit() and not (atom.GetNumExplicitHs() or atom.GetFormalCharge())
        beside_nitrogen = any(other.GetSymbol() == "N" for other in atom.GetNeighbors())
        if bare and beside_nitrogen and atom.GetSymbol() == "C" and atom.GetDegree() == 2:
            atom.SetIsAromatic(False)
            for bond in atom.GetBonds():
                if bond.GetIsAromatic():
                    bond.SetIsAromatic(False)
                    bond.SetBondType(Chem.BondType.SINGLE)
