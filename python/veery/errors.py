"""One exception class for each kind of failure. The message names the cause."""


class Error(Exception):
    """Any failure in Veery."""


class InvalidModelError(Error, ValueError):
    """The file breaks the format's rules."""


class InvalidArgumentError(Error, ValueError):
    """The caller's path, option, shape or data is wrong."""


class UnsupportedError(Error, RuntimeError):
    """The model is valid, but Veery cannot run it."""


class LimitError(Error, RuntimeError):
    """A size, or the work of a run, is past what `Limits` or the machine allows."""


class BackendError(Error, RuntimeError):
    """A backend failed."""


class CancelledError(Error, RuntimeError):
    """`Network.cancel` ended the call."""
