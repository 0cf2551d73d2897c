"""A short version of benchmarks/faults.py."""

import os
import random
from unittest.mock import patch

import faults
import pytest
from testbed import Mongo

ON_FIREWORKS = [
    "engine",
    "engine's disk full",
    "worker, holding the lock",
    "acquisition, halfway through adding the jobs",
    "mongod killed",
    "fizzled job, rerun late",
]


@pytest.fixture
def trials(tmp_path):
    with patch.dict(os.environ), Mongo(tmp_path / "db").running() as mongo:
        yield lambda generations, local: faults.trials(
            tmp_path, mongo, tmp_path, generations, local
        )


def test_transient_faults_change_nothing(trials):
    rng, expected = random.Random(0), faults.undisturbed(trials(5, local=True))
    assert faults.endure(ON_FIREWORKS, trials(5, local=False), expected, rng) >= 1
    assert faults.endure(["local runner"], trials(5, local=True), expected, rng) == 1
