from collections import Counter

import numpy as np
import pytest

from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.report import figures
from jobflow_chromo.schemas.levels import CONSENSUS_23


def traces(figure, name):
    return [trace for trace in figure.data if trace.name.startswith(name)]


def test_figures_follow_from_the_records(generated, make_campaign):
    assert list(figures.campaign_figures(generated)) == [
        *("property_plane", "property_plane_2", "hits_by_generation", "elite_share"),
        *("score_distributions", "generator_statistics"),
    ]
    assert figures.campaign_figures(make_campaign({"a": (0, 1)})) == {}


def test_the_plane_has_hull_front_hits_and_zone(make_campaign):
    points = [(0, 0), (4, 0), (4, 4), (0, 4), (1, 3), (2, 2), (3, 3)]
    rows = [{"properties": {"a": a, "b": b}, "hit": 0 < a < 4} for a, b in points]
    figure = figures.property_plane(make_campaign({"a": (1, 3), "b": (None, 3.5)}, *rows))
    [hull], [dots], [front] = (traces(figure, name) for name in ("hull", "0", "Pareto"))
    assert set(zip(hull.x, hull.y, strict=True)) == set(points[:4])
    assert list(zip(front.x, front.y, strict=True)) == [(1, 3), (2, 2)]
    assert dots.marker.symbol == ("circle",) * 4 + ("star",) * 3
    [zone] = figure.layout.shapes
    assert (zone.x0, zone.x1, zone.y1) == (1, 3, 3.5)
    assert zone.y0 < 0


def test_a_crowded_plane_keeps_its_rare_hits_and_merges_generations(make_campaign):
    rows = [
        {"properties": {"a": n, "b": n}, "hit": n in (7, 51), "generation": n // 10}
        for n in range(400)
    ]
    campaign = make_campaign({"a": (0, 60), "b": (0, 60)}, *rows)
    figure = figures.property_plane(campaign, most=20)
    bands = [trace for trace in figure.data if "–" in trace.name]
    assert (len(bands), bands[-1].name) == (8, "35–39")
    assert sum(len(band.x) for band in bands) <= 20
    assert sum(band.marker.symbol.count("star") for band in bands) == 2
    assert "are drawn" in figure.layout.meta["caption"]


def test_a_single_property_is_plotted_by_generation(make_campaign):
    rows = [{"properties": {"a": 5.0}, "generation": number} for number in (0, 1)]
    figure = figures.property_plane(make_campaign({"a": (4, None)}, *rows))
    assert [(*trace.x, *trace.y) for trace in figure.data] == [(0, 5), (1, 5)]


@pytest.mark.parametrize(("claimed", "inside_the_90"), [(1.0, 0.9), (0.5, 0.589)])
def test_errors_and_calibration_of_gaussian_noise(make_campaign, claimed, inside_the_90):
    noise = np.random.default_rng(0).normal(size=2000).tolist()
    rows = [{"properties": {"a": v}, "predicted": {"a": (0, claimed)}} for v in noise]
    campaign = make_campaign({"a": (0, 1)}, *rows)
    curve = figures.calibration(campaign).data[0]
    assert curve.y[curve.x.index(0.9)] == pytest.approx(inside_the_90, abs=0.03)
    assert figures.model_error(campaign).data[0].y == pytest.approx([(2 / np.pi) ** 0.5], abs=0.04)


def test_enrichment_counts_what_the_complexes_hold(consensus):
    complexes = [Complex.from_smiles(r.pick.smiles) for r in consensus.records if r.hit]
    ligands = [ligand for one in complexes for ligand in one.ligands]
    metals, donors, sizes = traces(figures.enrichment(consensus), "hits")
    pairs = [
        "".join(sorted(x.mol.GetAtomWithIdx(d).GetSymbol() for d in x.donors)) for x in ligands
    ]
    for bars, truth in ((metals, [one.metal for one in complexes]), (donors, pairs)):
        shares = {name: count / len(truth) for name, count in Counter(truth).items()}
        assert dict(zip(bars.x, bars.y, strict=True)) == shares
    assert sorted(sizes.y) == sorted(ligand.mol.GetNumHeavyAtoms() for ligand in ligands)


def test_votes_leave_out_a_functional_that_gave_nothing(make_campaign):
    votes = [{"pbe0": -2.0, "pbe": 9.0, "m06": None}, {"pbe0": None, "pbe": 1.0, "m06": None}]
    campaign = make_campaign({}, *({"details": {"splitting_kcal_mol": vote}} for vote in votes))
    low, high = figures.votes_by_functional(campaign).data
    assert (low.x, low.y, high.y) == (("pbe", "pbe0"), (2, 0), (0, 1))


def test_each_functional_has_a_box_of_its_values(consensus):
    boxes = figures.values_by_functional(consensus).data
    assert tuple(box.x0 for box in boxes) == CONSENSUS_23
    assert boxes[2].y[0] == pytest.approx(consensus.records[0].evaluation.details["gap_ev"]["pbe"])


def test_a_spectrums_area_is_its_oscillator_strength(consensus):
    curve, states, *_ = figures.spectra(consensus).data
    [lead] = [record for record in consensus.records if record.pick.id == curve.name]
    total = sum(state["oscillator_strength"] for state in lead.follow_up.details["excitations"])
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(total, rel=0.04)
    assert len(states.x) == 30
