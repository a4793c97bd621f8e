"""The one error that stands for a user's mistake."""


class UserError(Exception):
    """Bad input. The message names the cause; the command line prints it and exits with 2."""
