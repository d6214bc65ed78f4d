"""The one error that the command line shows as a message and not as a traceback."""


class UserError(Exception):
    """Something that the user can put right. The text names the cause."""
