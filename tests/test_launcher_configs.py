"""The queue adapters' scripts, run under bash."""

import os
import time
from pathlib import Path

import pytest
from fireworks.user_objects.queue_adapters.common_adapter import CommonAdapter
from toy import Chains, Resources, campaign

from jobflow_chromo import TargetWindow, load_campaign, submit_campaign
from jobflow_chromo.engines.settings import Settings

END = int(time.time()) + 24 * 3600
SLURM = {"SLURM_CPUS_PER_TASK": "1", "SLURM_MEM_PER_NODE": "16384", "SLURM_JOB_END_TIME": str(END)}


@pytest.mark.parametrize(
    ("queue", "header", "variables", "threads", "memory_gb"),
    [
        ("slurm", "#SBATCH --cpus-per-task=4", SLURM, 1, 12.885),
        ("pbs", "#PBS -l select=1:ncpus=4:mem=16gb", {}, 4, 12),
    ],
)
def test_the_allocation_reaches_the_engines(
    cluster, tmp_path, monkeypatch, queue, header, variables, threads, memory_gb
):
    window = TargetWindow(threads=(0, 9))
    maker = campaign(space=Chains(1), evaluator=Resources(), objective=window, surrogate=None)
    submit_campaign(maker, "out", cluster.launchpad_file)
    assert cluster.worker("singleshot", category="acquisition").wait(120) == 0
    with monkeypatch.context() as patch:
        patch.chdir(cluster.configs)
        script = CommonAdapter.from_file(f"qadapter_{queue}.yaml").get_script_str(tmp_path)
    assert header in script.splitlines()
    Path("job.sh").write_text(script)
    assert cluster.start("bash", tmp_path / "job.sh", CHROMO_THREADS="", **variables).wait(120) == 0
    found = load_campaign("out").records[0].properties
    assert (found["threads"], found["memory_gb"]) == pytest.approx((threads, memory_gb), abs=1e-3)
    assert found["end_time"] == pytest.approx(END, abs=3000)


def test_memory_may_be_given_for_each_core(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4096")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "1000")
    assert Settings().memory_gb == pytest.approx(0.786 * os.process_cpu_count(), rel=1e-3)
