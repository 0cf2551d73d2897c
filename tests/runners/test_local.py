import pytest
from filelock import FileLock
from jobflow import run_locally
from toy import Chains, Counter, campaign

from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.runners.folder import load_campaign
from jobflow_chromo.runners.local import run_campaign
from jobflow_chromo.schemas.errors import InputError


def test_parallel_workers_give_the_records_of_run_locally(store):
    maker = campaign(evaluator=Counter(confirmed=True, raises=27), generations=3)
    run_locally(maker.make(), store=store, log=False, ensure_success=True)
    serial, parallel = Ledger(store, maker.id).campaign(), run_campaign(maker, "out", workers=2)
    assert parallel.header.finished
    assert any(record.follow_up for record in parallel.records)
    assert [(r.pick.id, r.status, r.properties, r.follow_up) for r in parallel.records] == [
        (r.pick.id, r.status, r.properties, r.follow_up) for r in serial.records
    ]


def test_a_retry_takes_up_the_failed_candidates_alone(chromo, tmp_path):
    log = tmp_path / "log"
    maker = campaign(space=Chains(2), evaluator=Counter(raises=1, log=str(log)), surrogate=None)
    run_campaign(maker, "out", workers=1)
    for wrong, message in (("chain0", "hasn't failed"), ("chain9", "no candidate 'chain9'")):
        refused = chromo("retry", "out", "chain2", wrong)
        assert (refused.returncode, message in refused.stderr) == (2, True)
    assert "no engine has run" in chromo("logs", "out", "chain0").stderr
    assert chromo("retry", "out").stdout == "Pending again: 2.\n"
    assert not load_campaign("out").header.finished
    assert run_campaign(maker, "out", workers=1).header.finished
    assert sorted(log.read_text().split()) == ["CCO", "CCO", "CCOO", "CCOO", "CO", "COO"]


def test_a_second_run_on_one_folder_is_refused():
    with FileLock(".lock"), pytest.raises(InputError, match="another run"):
        run_campaign(campaign(), ".")
