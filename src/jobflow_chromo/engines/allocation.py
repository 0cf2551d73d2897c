"""What the machine, or the SLURM job that this process is part of, has to give."""

import os
import subprocess
from functools import cache


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    here = os.process_cpu_count() or 1
    given = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE")
    return min(int(given or here), here)


def engine_memory_gb() -> float | None:
    """Return the share of the job's memory that engines may plan with, or None outside a job."""
    each = int(os.environ.get("SLURM_MEM_PER_CPU", 0)) * usable_cores()
    mebibytes = int(os.environ.get("SLURM_MEM_PER_NODE", each))
    return 0.75 * mebibytes * 2**20 / 1e9 or None


def end_time() -> float | None:
    """Return when the job will be killed, in seconds since 1970, or None if that isn't known."""
    job = os.environ.get("SLURM_JOB_ID")
    text = os.environ.get("SLURM_JOB_END_TIME") or (_ask_for_end(job) if job else "")
    return float(text) if text.isdigit() else None


@cache
def _ask_for_end(job: str) -> str:
    """SLURM sets the variable only from release 23.02."""
    command = ["squeue", "--noheader", "--jobs", job, "--format", "%e"]
    environment = os.environ | {"SLURM_TIME_FORMAT": "%s"}
    try:
        return subprocess.check_output(command, env=environment, text=True, timeout=60).strip()
    except OSError, subprocess.SubprocessError:
        return ""
