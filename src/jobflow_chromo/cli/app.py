"""The ``chromo`` command."""

import logging
import sys
import traceback

import typer

from jobflow_chromo.cli import campaign, cluster, models
from jobflow_chromo.cli.calc import calc
from jobflow_chromo.schemas.errors import InputError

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
    try:
        app()
    except (InputError, OSError, MemoryError, ImportError) as error:
        print(f"chromo: {str(error) or 'out of memory'}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except Exception as error:
        # jobflow reads its file as it is imported, and its errors may quote a password.
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if frame.f_globals.get("__name__") == "jobflow.settings":
                path = frame.f_locals.get("config_file_path")
                print(f"chromo: {path}: not valid YAML, or no valid JOB_STORE", file=sys.stderr)
                sys.exit(2)
        raise
