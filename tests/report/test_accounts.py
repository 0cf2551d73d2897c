from jobflow_chromo.report.accounts import cost_rows, failure_rows
from jobflow_chromo.report.methods import methods_paragraph
from jobflow_chromo.schemas.records import Evaluation


def test_failures_that_differ_only_in_particulars_are_one_cause(make_campaign):
    reasons = ["b3lyp broke", "b3pw91 broke", "N12 is 2.5 Å off", "Cl3 is 11.25 Å off"]
    rows = [{"status": "failed", "reason": reason} for reason in reasons]
    rows += [{"status": "failed", "smiles": s, "reason": f"{s}: no 3D"} for s in ("C", "CN", "CO")]
    rows += [{"follow_up": Evaluation(status="failed", reason="b3lyp broke")}]
    campaign = make_campaign({}, *rows, {"status": "screened", "reason": "too high"})
    assert [(row["step"], row["reason"], row["ids"]) for row in failure_rows(campaign)] == [
        ("evaluation", "C: no 3D", ["m4", "m5", "m6"]),
        ("evaluation", "N12 is 2.5 Å off", ["m2", "m3"]),
        ("evaluation", "b3lyp broke", ["m0"]),
        ("evaluation", "b3pw91 broke", ["m1"]),
        ("follow-up", "b3lyp broke", ["m7"]),
    ]
    assert [row["ids"] for row in failure_rows(campaign, "screened")] == [["m8"]]


def test_every_recorded_second_is_in_one_step(make_campaign):
    split = {"cpu_s": 9000, "details": {"cpu_s_by_step": {"relax": 7200, "gap": 1800}}}
    whole = {"cpu_s": 900, "follow_up": Evaluation(level="td", cpu_s=36000)}
    previews = make_campaign({}, {"cpu_s": 360, "level": "xtb"}).records
    campaign = make_campaign({}, split, split, whole, {"pending": True}, previews=previews)
    assert [tuple(row.values()) for row in cost_rows(campaign)] == [
        ("follow-up (td)", 1, 10),
        ("relax", 2, 4),
        ("gap", 2, 1),
        ("evaluation (test)", 1, 0.25),
        ("preview (xtb)", 1, 0.1),
    ]


def test_the_methods_tell_stored_versions_from_this_machines(make_campaign):
    row = {"log_score": -1.0, "details": {"versions": ["PySCF 1.2.3"]}}
    recipe = {"surrogate": {"@class": "ForestSurrogate"}, "objective": {"@class": "MyAim"}}
    stored, own = methods_paragraph(make_campaign({}, row, recipe=recipe)).split("The machine")
    assert "is unfinished, and has picked 1 candidate in 1 generation" in stored
    assert "a random forest (Abroshan" in stored
    assert "scored by MyAim" in stored
    assert "PySCF 1.2.3 (doi:" in stored
    assert "PySCF" not in own


def test_the_methods_claim_no_model_for_random_picks(make_campaign):
    campaign = make_campaign({"a": (4, 7), "b": (None, 5)}, {}, {"status": "failed"})
    words = methods_paragraph(campaign)
    assert "for a from 4 to 7, b up to 5." in words
    assert "The picks were random." in words
    assert "1 gave a result and 1 failed" in words


def test_the_methods_say_that_a_generator_without_a_surrogate_never_learnt(generated):
    assert "the generator was never taught" in methods_paragraph(generated)
