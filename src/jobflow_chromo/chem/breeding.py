"""A genetic algorithm that breeds new R-groups from the fragments of known ones."""

import random
from collections.abc import Sequence

from rdkit import Chem, rdBase
from rdkit.Chem.rdChemReactions import ChemicalReaction, ReactionFromSmarts
from rdkit.Contrib.SA_Score import sascorer

from jobflow_chromo.chem.organic import most_diverse
from jobflow_chromo.chem.rgroups import Core, Group, products
from jobflow_chromo.schemas.errors import InputError

MOST_BRED = 2000

# Every new bond joins an aromatic carbon to what has been on one, so no odd bond is invented.
_CUT = ReactionFromSmarts("[c:1]-!@[!#0:2]>>[c:1].*-[*:2]")
_GRAFT = ReactionFromSmarts("[cH:1].[#0]-[*:2]>>[c:1]-[*:2]")
_MUTATIONS = [
    ReactionFromSmarts(smarts)
    for smarts in (
        "[cH;$(c(:c):c):1]>>[nH0:1]",
        "[#16X2:1]>>[#8:1]",
        "[#8X2:1]>>[#16:1]",
        "[cH:1][cH:2]>>[c:1]1cccc[c:2]1",
    )
]
_MUTATION_RATE = 0.3
_GENERATIONS = 5
_LITTER = 4
_ON_BENZENE = Core("*c1ccccc1")


def synthetic_accessibility(group: Group) -> float:
    """Score a group on benzene from 1 (easy) to 10 (Ertl, doi:10.1186/1758-2946-1-8)."""
    [smiles] = products([_ON_BENZENE.parts([group])])
    return float(sascorer.calculateScore(Chem.MolFromSmiles(smiles)))


def breed_groups(
    parents: Sequence[Group],
    count: int,
    max_sa: float = 2.5,
    max_heavy_atoms: int = 20,
    seed: int = 0,
) -> list[Group]:
    """Breed `count` new groups.

    A crossover grafts a fragment of one group onto a fragment of another. A mutation changes a
    ring's CH to N, swaps O and S, or fuses on a benzene ring. Of the children within the limits,
    those least like the parents and each other survive, and breed with the parents in turn.

    Parameters
    ----------
    parents, count
        The groups to start from, and how many new ones to return.
    max_sa, max_heavy_atoms
        The limits on a child's `synthetic_accessibility` and size.
    seed
        Of the random choices.
    """
    if not 0 <= count <= MOST_BRED:
        raise InputError(f"{count} groups are to be bred, but it must be 0 to {MOST_BRED:,}")
    rng, known = random.Random(seed), list(dict.fromkeys(group.smiles for group in parents))
    seen, survivors = set(known), list[str]()
    for _ in range(_GENERATIONS if count and known else 0):
        population = known + survivors
        pieces = sorted({piece for one in population for piece in [one, *_react(_CUT, one)]})
        for _ in range(_LITTER * max(count, 25)):
            if rng.random() < _MUTATION_RATE:
                children = _react(rng.choice(_MUTATIONS), rng.choice(population))
            else:
                children = _react(_GRAFT, rng.choice(pieces), rng.choice(pieces))
            if children and (child := rng.choice(children)) not in seen:
                seen.add(child)
                group = Group(child)
                if (
                    group.heavy_atoms <= max_heavy_atoms
                    and synthetic_accessibility(group) <= max_sa
                ):
                    population = [*population, child]
        with rdBase.BlockLogs():  # Of the hydrogen in *[H].
            survivors = [population[i] for i in most_diverse(population, count, len(known), seed)]
    if len(survivors) < count:
        raise InputError(
            f"only {len(survivors)} of {count} groups could be bred within the limits; raise "
            "max_sa, or give more groups with aromatic rings"
        )
    return [Group(smiles, f"bred{place}") for place, smiles in enumerate(survivors, 1)]


def _react(reaction: ChemicalReaction, *smiles: str) -> list[str]:
    """Return the distinct outcomes that are valid groups."""
    with rdBase.BlockLogs():
        outcomes = reaction.RunReactants([Chem.MolFromSmiles(one) for one in smiles])
        written = {Chem.MolToSmiles(mol) for outcome in outcomes for mol in outcome}
        parsed = (Chem.MolFromSmiles(one) for one in written if one.count("*") == 1)
        return sorted({Chem.MolToSmiles(mol) for mol in parsed if mol is not None})
