import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")

# Tests run side by side, so each keeps to one thread; and their subprocesses need our programs.
os.environ |= {
    "OMP_NUM_THREADS": "1",
    "CHROMO_THREADS": "1",
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONPATH": str(Path(__file__).parent),
}


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def store():
    from jobflow import JobStore
    from maggma.stores import MemoryStore

    with JobStore(MemoryStore(), additional_stores={"data": MemoryStore()}) as opened:
        yield opened


@pytest.fixture
def chromo(monkeypatch, capsys):
    """Run the command in this process; give its exit status, output and messages."""
    from jobflow_chromo.cli.app import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["chromo", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(arguments, stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def mongo(tmp_path_factory):
    from testbed import Mongo

    with Mongo(tmp_path_factory.mktemp("mongo")).running() as server:
        yield server


@pytest.fixture
def cluster(mongo, tmp_path, monkeypatch):
    """The shipped configuration, on a database of the test's own."""
    from testbed import Cluster

    with Cluster(tmp_path, mongo.port, CHROMO_HEARTBEAT_S="0.3") as opened:
        monkeypatch.setenv("JOBFLOW_CONFIG_FILE", opened.environment["JOBFLOW_CONFIG_FILE"])
        yield opened
        print(opened.logs())
