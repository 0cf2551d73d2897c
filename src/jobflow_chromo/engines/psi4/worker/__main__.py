"""Answer ``input.json`` in the current folder or, given a functional's name, print its traits."""

import json
import os
import sys
import threading
import time
from pathlib import Path

import psi4
from psi4 import core

from .failures import classify
from .functionals import functional_traits
from .tasks import Run


def exit_with_parent(parent: int) -> None:
    """End this process once its parent has gone."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def main() -> None:
    """Answer the request in the current folder."""
    core.set_output_file("psi4.log", False)
    if len(sys.argv) > 1:
        print(json.dumps(functional_traits(sys.argv[1])))
        return
    threading.Thread(target=exit_with_parent, args=(os.getppid(),), daemon=True).start()
    run = Run(json.loads(Path("input.json").read_bytes()))
    try:
        core.IOManager.shared_object().set_default_path(str(Path.cwd()))
        core.set_num_threads(run.attempt["threads"], quiet=True)
        core.set_memory_bytes(int(run.attempt["memory_gb"] * 1e9), quiet=True)
        options = {
            "scf_type": "df",
            "guess": "sad",
            # Even "robust" pruning is too coarse for a d shell: it costs a splitting 0.1 kcal/mol.
            "dft_pruning_scheme": "none",
            "freeze_core": False,
            "level_shift_cutoff": 1e-4,
            "damping_convergence": 1e-4,
            "ddx": bool(run.request["solvent"]),
        }
        psi4.set_options(options, verbose=0)
        getattr(run, run.request["task"])()
    except Exception as error:
        run.result["failure"] = classify(error)
    run.result["finished"] = True
    run.save()


if __name__ == "__main__":
    main()
