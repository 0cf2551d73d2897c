"""Run an xTB campaign through ``qlaunch`` and a single-node SLURM on loopback.

    python benchmarks/slurm.py --dir DIR

It needs Debian's slurmctld, slurmd, slurm-client and munge, and starts its own daemons, as root.
Jobs get one minute, so that some must hand their work on.
"""

import argparse
import os
import re
import secrets
import socket
import subprocess
from pathlib import Path

from testbed import BIN, Cluster, Mongo, free_port, wait_for

import jobflow_chromo as chromo

CONFIG = """
ClusterName=bench
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}
SlurmdSpoolDir={home}
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
NodeName={host} NodeAddr=127.0.0.1 CPUs=1 RealMemory=4000
PartitionName=all Nodes=ALL Default=YES
"""
CAMPAIGN = """
preset: chromophore
level: xtb
space: {max_heavy_atoms: 7}
initial: 14
batch: 2
generations: 2
"""


def start_slurm(cluster: Cluster) -> None:
    """Start the daemons, and wait until the node is idle."""
    (home := cluster.folder / "slurm").mkdir()
    (key := home / "munge.key").touch(0o600)
    key.write_bytes(secrets.token_bytes(128))
    host, ports = socket.gethostname().partition(".")[0], (free_port(), free_port())
    (home / "slurm.conf").write_text(CONFIG.format(host=host, ports=ports, home=home))
    cluster.environment["SLURM_CONF"] = os.environ["SLURM_CONF"] = str(home / "slurm.conf")
    files = [f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed")]
    cluster.start("munged", "--foreground", "--force", f"--socket={home}/munge.socket", *files)
    wait_for((home / "munge.socket").exists)
    cluster.start("slurmctld", "-D")
    cluster.start("slurmd", "-D")
    wait_for(lambda: "idle" in subprocess.run(["sinfo"], capture_output=True, text=True).stdout, 60)


def main() -> None:
    """Run the campaign there and here, and compare."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dir", type=Path, required=True)
    folder = parser.parse_args().dir.resolve()
    folder.mkdir(parents=True)
    (folder / "campaign.yaml").write_text(CAMPAIGN)
    maker = chromo.read_campaign(folder / "campaign.yaml")
    with Mongo(folder / "db").running() as mongo, Cluster(folder, mongo.port) as cluster:
        os.environ |= cluster.environment
        start_slurm(cluster)
        adapter = cluster.configs / "qadapter_slurm.yaml"
        text = adapter.read_text()
        for key, value in {"cpus_per_task": 1, "mem": "2G", "walltime": "'0:01:00'"}.items():
            text = re.sub(f"(?m)^{key}: .*", f"{key}: {value}", text)
        adapter.write_text(text)
        chromo.submit_campaign(maker, folder / "there", cluster.launchpad_file)
        cluster.lasting_worker(category="acquisition")
        files = ["-l", cluster.launchpad_file, "-w", cluster.configs / "fworker_dft.yaml"]
        loop = ["rapidfire", "-m", 1, "--nlaunches", "infinite", "--sleep", 2]
        cluster.start(BIN / "qlaunch", *files, "-q", adapter, *loop)
        wait_for(lambda: chromo.load_campaign(folder / "there").header.finished, 1800)
        wait_for(lambda: not subprocess.check_output(["squeue", "--noheader"]))
        there = chromo.load_campaign(folder / "there").records
        jobs = subprocess.check_output(["scontrol", "show", "jobs"], text=True)
        print("SLURM jobs:", re.findall(r"(?s)JobState=(\w+).*?RunTime=(\S+)", jobs))
        print("Fireworks handed on:", len(cluster.launchpad.get_fw_ids({"spec._priority": 1})))
        logs = chromo.write_logs(folder / "there", there[0].pick.id)
        given = next(logs.glob("*/input.json")).read_text()
        print("An engine was given:", re.search(r'"threads":.*?"memory_gb":[\d.]+', given)[0])
    here = chromo.run_campaign(maker, folder / "here", workers=1, progress=False).records
    same = [
        (a.pick, a.properties) == (b.pick, b.properties) for a, b in zip(here, there, strict=True)
    ]
    print(f"{sum(same)} of {len(same)} picks and their numbers are those of a local run")


if __name__ == "__main__":
    main()
