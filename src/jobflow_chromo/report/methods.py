"""A campaign's methods paragraph, from its stored settings and records."""

import platform
from collections import Counter
from importlib.metadata import version
from typing import Any

from jobflow_chromo.report.quantities import counted, levels, wanted
from jobflow_chromo.report.table import statistic_names
from jobflow_chromo.schemas.campaign import Campaign

_DUAN = "Duan et al., doi:10.1021/jacsau.2c00547"
_ABROSHAN = "Abroshan et al., doi:10.3389/fchem.2021.800371"
_NIU = "Niu et al., doi:10.20517/jmi.2025.22"

# A part's class, in words. One that isn't here is named as it is.
_PARTS = {
    "ComplexSpace": "tris-bidentate complexes",
    "HammettSpace": "their Hammett derivatives",
    "RGroupSpace": "the products of an R-group library",
    "TableSpace": "the molecules of a table",
    "GeneratorSpace": "the molecules that a SMILES generator wrote",
    "PaperAugmentor": "hits from every cluster",
    "GuidedAugmentor": "the likeliest plausible hits, against mediocre molecules",
    "ChromophoreMaker": f"the protocol for Δ-SCF gap, r_ND and spin state of {_DUAN}",
    "HoleTransportMaker": f"the protocol for reorganization energy and potential of {_ABROSHAN}",
    "EmitterMaker": "the predictions of an ensemble of graph networks",
    "LookupEvaluator": "looking them up in a table",
    "FunctionEvaluator": "a function of the user's",
    "MakerEvaluator": "a Maker of the user's",
    "AbsorptionEvaluator": "a trained model of the absorption maximum",
    "VerticalXTBMaker": "GFN2-xTB on one conformer",
    "GPSurrogate": "Gaussian processes",
    "MoleculeSurrogate": "Gaussian processes on fingerprints and Hückel descriptors",
    "NetworkSurrogate": f"neural networks ({_DUAN})",
    "ForestSurrogate": f"a random forest ({_ABROSHAN})",
    "AbsorptionSurrogate": "a model that starts from a trained one of the absorption maximum",
    "TargetWindow": "the probability of lying in the target zone",
    "Desirability": "the expected improvement of a desirability score",
    "OverallDesirability": f"the expected improvement of a desirability score ({_ABROSHAN})",
}
_PROGRAMS = {
    "PySCF": "doi:10.1063/5.0337441",
    "Psi4": "doi:10.1063/5.0006002",
    "tblite": "GFN2-xTB, doi:10.1021/acs.jctc.8b01176",
}
_LIBRARIES = {
    "jobflow-chromo": "",
    "jobflow": "doi:10.21105/joss.05995",
    "atomate2": "doi:10.1039/D5DD00019J",
    "botorch": "arXiv:1910.06403",
    "rdkit": "",
}


def methods_paragraph(campaign: Campaign) -> str:
    """Say what was searched, how it was picked and evaluated, and with which programs."""
    sentences = [*_search(campaign), *_evaluation(campaign), *_software(campaign)]
    return " ".join(sentences)


def _search(campaign: Campaign) -> list[str]:
    header, recipe = campaign.header, campaign.header.recipe
    stages = sorted({generation.stage for generation in campaign.generations} - {0})
    spaces = [recipe.get("space"), *(recipe.get(f"stage {n}", {}).get("space") for n in stages)]
    size = "" if header.space_size is None else f", in a space of {header.space_size:,}"
    generations = len({record.generation for record in campaign.records})
    sentences = [
        f"The campaign searched {', and then '.join(map(_words, spaces))}{size}, for "
        f"{wanted(campaign)}.",
        f"It {'picked' if header.finished else 'is unfinished, and has picked'} "
        f"{counted(len(campaign.records), 'candidate')} in {counted(generations, 'generation')}, "
        f"with seed {recipe.get('seed')}.",
    ]
    if statistic_names(campaign):
        teacher = _words((recipe.get("space") or {}).get("augmentor"))
        taught = f"was taught by {teacher}" if recipe.get("surrogate") else "was never taught"
        sentences.append(f"The loop follows {_NIU}; between generations the generator {taught}.")
    elif guided := sum(record.pick.log_score is not None for record in campaign.records):
        sentences.append(
            f"For {guided:,} of them, the properties were predicted by "
            f"{_words(recipe.get('surrogate'))}, and candidates were scored by "
            f"{_words(recipe.get('objective'))}."
        )
    elif recipe.get("surrogate") is None:
        sentences.append("The picks were random.")
    if recipe.get("earlier"):
        sentences.append("Earlier results were given to it.")
    if previews := sum(record.evaluation is not None for record in campaign.previews):
        cheap = _words((recipe.get("preview") or {}).get("evaluator"))
        sentences.append(f"It previewed {counted(previews, 'candidate')} by {cheap}.")
    return sentences


def _evaluation(campaign: Campaign) -> list[str]:
    records = campaign.records
    statuses = Counter(record.status for record in records)
    sentences = [f"Candidates were evaluated by {_words(campaign.header.recipe.get('evaluator'))}."]
    if level := levels(record.evaluation for record in records):
        sentences.append(f"The level was {' or '.join(level)}.")
    sentences.append(
        f"Of them, {statuses['ok']:,} gave a result"
        + (f", {statuses['screened']:,} were screened out" if statuses["screened"] else "")
        + f" and {statuses['failed']:,} failed."
    )
    if level := levels(follow_ups := [record.follow_up for record in records if record.follow_up]):
        done = sum(follow_up.status == "ok" for follow_up in follow_ups)
        sentences.append(f"A follow-up at {' or '.join(level)} gave results for {done:,}.")
    return sentences


def _software(campaign: Campaign) -> list[str]:
    steps = (step for r in campaign.records for step in (r.evaluation, r.follow_up) if step)
    stored = sorted({name for step in steps for name in step.details.get("versions", ())})
    programs = [_cited(name, _PROGRAMS.get(name.partition(" ")[0], "")) for name in stored]
    libraries = [_cited(f"{name} {version(name)}", source) for name, source in _LIBRARIES.items()]
    return [
        *([f"The records name {', '.join(programs)}."] if programs else []),
        f"The machine that wrote this report has Python {platform.python_version()}, "
        f"{', '.join(libraries)}; the campaign may have run with other versions.",
    ]


def _words(part: dict[str, Any] | None) -> str:
    name = (part or {}).get("@class", "an unnamed part")
    return _PARTS.get(name, name)


def _cited(name: str, source: str) -> str:
    return f"{name} ({source})" if source else name
