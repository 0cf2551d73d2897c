"""A cluster on loopback, from the files in ``launcher_configs/``: a real mongod, real workers."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fireworks import LaunchPad
from pymongo import MongoClient

CONFIGS = Path(__file__).parents[1] / "launcher_configs"
BIN = Path(sys.executable).parent


def free_port() -> int:
    """Find a port on loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition: Callable[[], Any], seconds: float = 180) -> Any:
    """Return a condition's first true value."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > end:
            raise TimeoutError(f"still false after {seconds} s")
        time.sleep(0.1)
    return value


def kill(process: subprocess.Popen) -> None:
    """Kill a process that leads a session, with its children."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Mongo:
    """A server with its data in a folder."""

    def __init__(self, folder: Path, *options: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self._command = [BIN / "mongod", "--config", CONFIGS / "mongod.conf", *options]
        self._command += ["--port", str(self.port), "--dbpath", folder, "--logpath", folder / "log"]

    def start(self) -> None:
        """Start it, and wait until it answers."""
        self._process = subprocess.Popen([*self._command, "--logappend"], stdout=subprocess.DEVNULL)
        with MongoClient("127.0.0.1", self.port, serverSelectionTimeoutMS=120_000) as client:
            client.admin.command("ping")

    def stop(self, how: int = signal.SIGTERM) -> None:
        """End it."""
        self._process.send_signal(how)
        self._process.wait()

    @contextmanager
    def running(self) -> Iterator[Mongo]:
        """Run it for the block."""
        try:
            self.start()
            yield self
        finally:
            self.stop()


class Cluster:
    """A copy of the configuration, on a database of its own, and the processes that use it."""

    def __init__(self, folder: Path, port: int, **environment: str) -> None:
        self.folder, self.configs = folder, folder / "configs"
        shutil.copytree(CONFIGS, self.configs)
        for path in self.configs.iterdir():
            text = path.read_text().replace("27017", str(port))
            for key in ("\nname", "database"):
                text = text.replace(f"{key}: chromo", f"{key}: {folder.name}")
            path.write_text(text.replace("$CHROMO_CONFIGS/../.venv/bin", str(BIN)))
        self.launchpad_file = self.configs / "my_launchpad.yaml"
        self.environment = {
            "FW_CONFIG_FILE": str(self.configs / "FW_config.yaml"),
            "JOBFLOW_CONFIG_FILE": str(self.configs / "jobflow.yaml"),
            "CHROMO_CONFIGS": str(self.configs),
            **environment,
        }
        self.launchpad = LaunchPad.from_file(str(self.launchpad_file))
        self._processes: list[subprocess.Popen] = []

    def start(self, *command: Any, **environment: str) -> subprocess.Popen:
        """Start a process in a new folder, with a cache of its own."""
        home = self.folder / f"worker-{len(self._processes)}"
        home.mkdir()
        with (home / "log").open("w") as log:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=home,
                env=os.environ | {"XDG_CACHE_HOME": str(home)} | self.environment | environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._processes.append(process)
        return process

    def worker(self, *options: str, category: str = "", **environment: str) -> subprocess.Popen:
        """Start ``rlaunch``; by default it runs jobs until none is left."""
        which = ["-w", self.configs / f"fworker_{category}.yaml"] if category else []
        mode = options or ("rapidfire", "--sleep", "1")
        return self.start(BIN / "rlaunch", "-l", self.launchpad_file, *which, *mode, **environment)

    def lasting_worker(self, **settings: str) -> subprocess.Popen:
        """Start a worker that waits for more work."""
        return self.worker("rapidfire", "--sleep", "1", "--nlaunches", "infinite", **settings)

    def logs(self) -> str:
        """Return all that the processes have printed."""
        return "".join(path.read_text() for path in sorted(self.folder.glob("worker-*/log")))

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            if process.returncode is None:
                kill(process)
        self.launchpad.connection.close()
