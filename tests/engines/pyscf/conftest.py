"""The worker's code runs in the test's own process here; test_dft_engines.py starts workers."""

import numpy as np
import pytest
from pyscf import gto, lib
from pyscf.data.nist import BOHR
from threadpoolctl import threadpool_limits

from jobflow_chromo.engines.pyscf.tasks import calculate
from jobflow_chromo.engines.pyscf.workspace import Workspace
from jobflow_chromo.schemas.calculation import Attempt, Request, Result, State, WorkerInput
from jobflow_chromo.schemas.levels import basis_by_element, is_cartesian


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
        return WorkerInput(
            request=request,
            attempt=Attempt(**attempt or {}),
            basis_by_element=basis_by_element(request.basis, {s: gto.charge(s) for s in symbols}),
            cartesian=is_cartesian(request.basis),
        )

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
