# Source this in bash before chromo, rlaunch or qlaunch. The queue adapters source it in each job.
export CHROMO_CONFIGS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export FW_CONFIG_FILE=$CHROMO_CONFIGS/FW_config.yaml
export JOBFLOW_CONFIG_FILE=$CHROMO_CONFIGS/jobflow.yaml

# The Python environment that has jobflow-chromo, as this node sees it.
source "$CHROMO_CONFIGS/../.venv/bin/activate"

# Calculations run in $TMPDIR, which most clusters set to a disk of the job's own. If yours doesn't:
# export CHROMO_SCRATCH_DIR=/scratch/$USER
