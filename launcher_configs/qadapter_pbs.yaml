# One PBS job is one worker. The template hands its cores, memory and wall time to the engines.
_fw_name: CommonAdapter
_fw_q_type: PBS
_fw_template_file: pbs_template.txt  # From the folder in which qlaunch starts.
job_name: chromo
ncpus: 4
mem_gb: 16
hours: 24
queue: workq
account: null
pre_rocket: source "$CHROMO_CONFIGS/environment.sh"
# It ends as soon as no job is ready. For acquisitions, copy this file and name the other worker.
rocket_launch: >-
  exec rlaunch -l "$CHROMO_CONFIGS/my_launchpad.yaml" -w "$CHROMO_CONFIGS/fworker_dft.yaml"
  rapidfire --max_loops 1 --sleep 1
