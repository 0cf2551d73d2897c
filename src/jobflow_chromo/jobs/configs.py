"""How jobs are configured."""

from jobflow import JobConfig, OnMissing

PASS_FAILURES_ON = JobConfig(expose_store=True, on_missing_references=OnMissing.NONE)
"""The configuration of a job that runs whatever became of its parents."""

EVALUATION, ACQUISITION = "dft", "acquisition"
"""The categories by which FireWorks deals jobs out to workers."""


def campaign_job(category: str, resolve_references: bool = False) -> JobConfig:
    """Return the configuration of a job that must run whatever became of its parents."""
    return JobConfig(
        expose_store=True,
        resolve_references=resolve_references,
        on_missing_references=OnMissing.NONE,
        pass_manager_config=False,
        # Without the list FireWorks copies every failed parent into the child, past 16 MB.
        manager_config={"_fizzled_parents": [], "_category": category},
    )
