"""The errors that bad input raises."""


class InputError(ValueError):
    """Input that the user must correct.

    The message is one sentence that names the file, the row or key, and the cause. The command
    line prints it and exits with status 2.
    """


class NotInstalled(InputError, OSError):
    """A program or a module is missing: bad input at first, and on a worker its machine's fault."""
