# One SLURM job is one worker. It reads its cores, memory and wall time from SLURM.
_fw_name: CommonAdapter
_fw_q_type: SLURM
job_name: chromo
nodes: 1
ntasks: 1
cpus_per_task: 4
mem: 16G
walltime: '24:00:00'
queue: null  # The partition.
account: null
pre_rocket: source "$CHROMO_CONFIGS/environment.sh"
# It ends as soon as no job is ready. For acquisitions, copy this file and name the other worker.
rocket_launch: >-
  exec rlaunch -l "$CHROMO_CONFIGS/my_launchpad.yaml" -w "$CHROMO_CONFIGS/fworker_dft.yaml"
  rapidfire --max_loops 1 --sleep 1
