"""jobflow's own settings file, whose errors are never shown, since they may quote a password."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from jobflow_chromo.schemas.errors import InputError

if TYPE_CHECKING:
    from jobflow.settings import JobflowSettings


def jobflow_settings(path: Path | None = None) -> JobflowSettings:
    """Read a settings file, by default the one that jobflow reads as it is imported."""
    try:
        from jobflow.settings import JobflowSettings

        return JobflowSettings(CONFIG_FILE=str(path)) if path else JobflowSettings()
    except OSError, MemoryError, ImportError:
        raise
    except Exception:
        name = path or os.environ.get("JOBFLOW_CONFIG_FILE", "~/.jobflow.yaml")
        raise InputError(f"{name}: not valid YAML, or no valid JOB_STORE") from None
