"""The real PySCF engine, which lists what it solves and can be held up before its third point."""

import os
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from jobflow_chromo.engines.pyscf import PySCF

FUNCTIONALS = ["b3lyp", "pbe", "tpss", "m06"]


def solved():
    return Path("solved").read_text().split()


@dataclass
class Slow(PySCF):
    folder: str = ""

    def command(self):
        return [sys.executable, __file__, self.folder]


def hold_up(folder):
    from jobflow_chromo.engines.pyscf.ground_states import GroundStates

    solve = GroundStates.solve

    def listed(self, name, *arguments):
        if name == FUNCTIONALS[2] and (hold := folder / "hold").exists():
            (folder / "held").touch()
            if hold.read_text() == "once":
                hold.unlink()
                os.kill(os.getppid(), signal.SIGURG)
            time.sleep(600)
        with (folder / "solved").open("a") as file:
            print(name, file=file)
        print(name, flush=True)
        return solve(self, name, *arguments)

    GroundStates.solve = listed


if __name__ == "__main__":
    from jobflow_chromo.engines.pyscf.tasks import calculate
    from jobflow_chromo.engines.worker import serve

    hold_up(Path(sys.argv[1]))
    serve(calculate)
