"""The worker's code runs in the test's own process here; test_dft_engines.py starts workers."""

import numpy as np
import pytest
from pyscf import gto, lib
from pyscf.data.nist import BOHR
from threadpoolctl import threadpool_limits

from jobflow_chromo.engines.execution import worker_input
from jobflow_chromo.engines.pyscf import PySCF
from jobflow_chromo.engines.pyscf.tasks import calculate
from jobflow_chromo.engines.pyscf.workspace import Workspace
from jobflow_chromo.schemas.calculation import Attempt, Request, Result, State


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch, tmp_path):
    monkeypatch.setattr(lib.param, "TMPDIR", str(tmp_path))
    with threadpool_limits(1):
        yield


@pytest.fixture
def job():
    def make(atoms, *states, attempt=None, **fields):
        symbols, coordinates = zip(*gto.format_atom(atoms, unit=1), strict=True)
        request = Request(
            symbols=symbols,
            coordinates_angstrom=coordinates,
            states=[State(charge=q, multiplicity=m) for q, m in states or [(0, 1)]],
            **fields,
        )
        return worker_input(PySCF(), request, Attempt(**{"threads": 1} | (attempt or {})))

    return make


@pytest.fixture
def workspace(job):
    def make(*arguments, **fields):
        made = job(*arguments, **fields)
        lib.num_threads(made.attempt.threads)
        return Workspace(made, np.array(made.request.coordinates_angstrom) / BOHR)

    return make


@pytest.fixture
def answer(job):
    def make(*arguments, result=None, **fields):
        result = result or Result()
        calculate(job(*arguments, **fields), result, lambda: None)
        return result

    return make
