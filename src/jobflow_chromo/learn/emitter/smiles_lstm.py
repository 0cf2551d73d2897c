"""A language model of SMILES, a character at a time."""

from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any

import numpy as np
import partialsmiles
import torch
from rdkit import Chem
from torch import Tensor, nn

from jobflow_chromo.learn.muon import Muon

LONGEST = 160
"""A sample that hasn't ended after so many characters is invalid."""

_ALPHABET = 128  # ASCII, whose 0 starts and ends a text.
_EMBEDDING = 64
_TEXTS_A_STEP, _TEXTS_A_FINE_STEP = 128, 32
_CHECKED_EVERY = 3
_HASH_BASE, _LAST_HASH = 1_000_003, 2**63 - 1
_ROUNDING = 1e-3
_UNLIKELY = -6.0
"""The log probability below which a beam takes no character: such are mostly mistakes."""


class SmilesLSTM(nn.Module):
    """Two LSTM layers, of those sizes. It draws on PyTorch's global random numbers."""

    def __init__(self, first: int, second: int, dropout: float) -> None:
        super().__init__()
        self.embed = nn.Embedding(_ALPHABET, _EMBEDDING)
        self.first, self.second = nn.LSTM(_EMBEDDING, first), nn.LSTM(first, second)
        self.drop, self.out = nn.Dropout(dropout), nn.Linear(second, _ALPHABET)

    def log_chances(self, texts: Sequence[str], temperature: float = 1) -> Tensor:
        """Return the log probability of each character and of the end, as place × text."""
        symbols = _symbols(texts).to(self.out.weight.device)
        hidden = self.drop(self.first(self.embed(symbols[:-1]))[0])
        logits = self.out(self.drop(self.second(hidden)[0]))
        wanted = (logits / temperature).log_softmax(dim=2).gather(2, symbols[1:, :, None])[..., 0]
        return torch.cat([wanted[:1], wanted[1:] * (symbols[1:-1] > 0)])

    @torch.no_grad()
    def sample(self, count: int, temperature: float, but: Sequence[str] | None = None) -> list[str]:
        """Write texts. One that doesn't end is returned empty.

        Given texts to leave out, even none, it draws without replacement, by stochastic beam search
        (Kool et al., arXiv:1903.06059) with `count` beams. A beam that no ending could make valid
        is given up for another; a text that has ended is never discarded.
        """
        self.eval()
        beams = None if but is None else _Beams(count, *self._taken(but, temperature))
        texts = torch.zeros(1 if beams else count, 1, dtype=torch.long)
        going, states = torch.ones(len(texts), dtype=torch.bool), list[Any]([None, None])
        while going.any() and texts.shape[1] <= LONGEST + 1:
            hidden, states[0] = self.first(self.embed(texts[None, going, -1]), states[0])
            hidden, states[1] = self.second(hidden, states[1])
            logs = torch.full((len(texts), _ALPHABET), -torch.inf)
            logs[:, 0] = 0  # A text that has ended stays so.
            logs[going] = (self.out(hidden[0]) / temperature).log_softmax(dim=1)
            if beams:
                if texts.shape[1] % _CHECKED_EVERY == 0:
                    places = going.nonzero()[:, 0]
                    logs[places[[*map(_is_hopeless, texts[places, 1:].tolist())]]] = -torch.inf
                parents, drawn = beams.extend(logs)
            else:
                parents, drawn = torch.arange(count), torch.multinomial(logs.exp(), 1)[:, 0]
            kept, going = (going.cumsum(0) - 1)[parents[drawn > 0]], drawn > 0
            states = [tuple(one[:, kept] for one in state) for state in states]
            texts = torch.column_stack([texts[parents], drawn])
        texts[going] = 0
        return [bytes(text).strip(b"\0").decode() for text in texts.tolist()]

    def _taken(self, texts: Sequence[str], temperature: float) -> tuple[Tensor, Tensor]:
        """Return the sorted hashes of the texts' beginnings, and each one's texts' probability."""
        hashes, chances = [torch.tensor([_LAST_HASH])], [torch.zeros(1, dtype=torch.double)]
        for some in batched(sorted(set(texts), key=len), _TEXTS_A_STEP, strict=False):
            chance = self.log_chances(some, temperature).double().sum(dim=0).exp()
            begun, going = (
                torch.ones(len(some), dtype=torch.long),
                torch.ones(len(some), dtype=torch.bool),
            )
            for symbols in _symbols(some)[1:]:
                begun = begun * _HASH_BASE + symbols
                hashes.append(begun[going])
                chances.append(chance[going])
                going = symbols > 0
        distinct, places = torch.cat(hashes).unique(return_inverse=True)
        return distinct, places.bincount(torch.cat(chances))

    def pretrain(self, spelt: Sequence[Sequence[str]], epochs: int, done: int = 0) -> Iterator[int]:
        """Learn molecules, each from its spellings in turn. Yield how many epochs are done."""
        optimizer = Muon(self, [self.first, self.second])
        for epoch in range(done, epochs):
            self.train()
            texts = [some[(epoch + place) % len(some)] for place, some in enumerate(spelt)]
            for step, places in enumerate(steps := batches(texts, _TEXTS_A_STEP)):
                loss = -self.log_chances([texts[place] for place in places]).sum() / len(places)
                optimizer.step(loss, (epoch + step / len(steps)) / epochs)
            yield epoch + 1

    def fine_tune(self, texts: Sequence[str], epochs: int, rate: float) -> None:
        """Make some texts likelier, each counting alike whatever its length."""
        optimizer = torch.optim.Adam(self.parameters(), rate, fused=True)
        self.train()
        for _ in range(epochs if texts else 0):
            for places in batches(texts, _TEXTS_A_FINE_STEP):
                some = [texts[place] for place in places]
                lengths = torch.tensor([len(text) + 1 for text in some])
                optimizer.zero_grad()
                (-self.log_chances(some).sum(dim=0) / lengths).mean().backward()
                optimizer.step()


class _Beams:
    """Texts' log probabilities, and those with Gumbel noise, whose best children are kept.

    A beginning counts only for the probability that texts which are `taken` leave to it.
    """

    def __init__(self, count: int, hashes: Tensor, taken: Tensor) -> None:
        self._count, self._taken_hashes, self._taken = count, hashes, taken
        self._logs = self._keys = torch.zeros(1, dtype=torch.double)
        self._hashes = torch.ones(1, dtype=torch.long)

    def extend(self, logs: Tensor) -> tuple[Tensor, Tensor]:
        """Return the place and the next character of each text that goes on."""
        parents, drawn = (logs > _UNLIKELY).nonzero(as_tuple=True)
        logs = self._logs[parents] + logs[parents, drawn]
        hashes = self._hashes[parents] * _HASH_BASE + drawn
        places = torch.searchsorted(self._taken_hashes, hashes)
        left = 1 - self._taken[places] * (self._taken_hashes[places] == hashes) / logs.exp()
        parents, drawn, logs, hashes, left = (
            one[left > _ROUNDING] for one in (parents, drawn, logs, hashes, left)
        )
        noisy = logs + left.log() - torch.empty_like(logs).exponential_().log()
        # The children's noise is conditioned on their best having its parent's key.
        best = self._keys.scatter_reduce(0, parents, noisy, "amax", include_self=False)[parents]
        keys = -torch.logaddexp(-self._keys[parents], (-(noisy - best).expm1()).log() - noisy)
        self._keys, kept = keys.topk(min(self._count, len(keys)))
        self._logs, self._hashes = logs[kept], hashes[kept]
        return parents[kept], drawn[kept]


def _symbols(texts: Sequence[str]) -> Tensor:
    """Return place × text, with a 0 before each text and at least one after it."""
    codes = np.array([f"\0{text}" for text in texts], f"S{max(map(len, texts)) + 2}")
    return torch.tensor(codes.view(np.uint8).reshape(len(texts), -1).T, dtype=torch.long)


def _is_hopeless(begun: list[int]) -> bool:
    try:
        partialsmiles.ParseSmiles(bytes(begun).decode(), partial=True)
    except partialsmiles.Error:
        return True
    return False


def batches(texts: Sequence[str], size: int) -> list[list[int]]:
    """Deal the places of texts into batches of about one length, in a random order."""
    lengths = torch.tensor([len(text) for text in texts]) * (1 + 0.2 * torch.rand(len(texts)))
    found = lengths.argsort().tensor_split(-(-len(texts) // size))
    return [found[place].tolist() for place in torch.randperm(len(found))]


def spellings(smiles: str, count: int) -> list[str]:
    """Spell a molecule in up to that many ways: as given, then from its ends, as chemists do."""
    mol, found = Chem.MolFromSmiles(smiles), {smiles: None}
    order = np.random.default_rng(list(smiles.encode())).permutation(mol.GetNumAtoms()).tolist()
    for root in sorted(order, key=lambda place: mol.GetAtomWithIdx(place).GetDegree()):
        if len(found) < count:
            found[Chem.MolToSmiles(mol, rootedAtAtom=root)] = None
    return list(found)
