"""The ``chromo`` command."""

import io
import logging
import sys

import typer

from jobflow_chromo.cli import campaign, cluster, models
from jobflow_chromo.cli.calc import calc
from jobflow_chromo.runners.jobflow_file import jobflow_settings
from jobflow_chromo.schemas.errors import InputError

_EXPECTED = (InputError, OSError, MemoryError, ImportError)

app = typer.Typer(
    help="Discover chromophores with a workflow that extends itself.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    campaign.init,
    campaign.space,
    campaign.estimate,
    campaign.run,
    cluster.submit,
    campaign.status,
    campaign.export,
    campaign.ask,
    campaign.report,
    campaign.logs,
    campaign.retry,
    cluster.recover,
    cluster.pause,
    cluster.fetch,
    calc,
    models.predict,
    models.download,
):
    app.command()(command)
app.add_typer(models.train, name="train")


def main() -> None:
    """Run the command. Bad input exits with status 2, and a fault of the machine with 1."""
    # On the handler, since FireWorks' loggers pass on all that they are told.
    (handler := logging.StreamHandler()).setLevel(logging.WARNING)
    logging.basicConfig(format="%(message)s", handlers=[handler])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Whatever the locale, as our readers expect.
    try:
        _run()
    except _EXPECTED as error:
        print(f"chromo: {str(error) or 'out of memory'}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _run() -> None:
    try:
        app()
    except _EXPECTED:
        raise
    except Exception:
        jobflow_settings()  # A broken file fails any import of jobflow, with any kind of error.
        raise
