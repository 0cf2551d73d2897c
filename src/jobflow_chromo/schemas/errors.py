"""The errors that bad input raises."""


class InputError(ValueError):
    """Input that the user must correct.

    The message is one sentence that names the file, the row or key, and the cause. The command
    line prints it and exits with status 2.
    """


class NotInstalled(InputError, OSError):
    """A program or a module is missing: bad input at first, and on a worker its machine's fault."""


def require_known_format(version: int, known: int, what: str) -> None:
    """Refuse what a later release stored."""
    if version > known:
        raise InputError(
            f"{what} has format version {version}, and this release reads up to "
            f"{known}: upgrade jobflow-chromo"
        )
