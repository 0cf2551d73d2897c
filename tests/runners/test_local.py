import pytest
from filelock import FileLock
from jobflow import run_locally
from toy import Counter, campaign

from jobflow_chromo.jobs.ledger import Ledger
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


def test_a_second_run_on_one_folder_is_refused():
    with FileLock(".lock"), pytest.raises(InputError, match="another run"):
        run_campaign(campaign(), ".")
