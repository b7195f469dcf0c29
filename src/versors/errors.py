"""The errors that input can cause. Each says what was expected and what arrived."""


class VersorsError(Exception):
    """Base of every error that input can cause."""


class InvalidInputError(VersorsError, ValueError):
    """An argument has the wrong shape, type or value."""


class InvalidRotationError(InvalidInputError):
    """A rotation is not finite, or its norm is under 1e-6."""


class FileError(VersorsError):
    """A file cannot be read or written, breaks its format, or passes a limit."""


class MissingExtraError(VersorsError, ImportError):
    """The job needs an optional dependency that is not installed."""


class FileWarning(UserWarning):
    """A file was read or written, but it disagrees with itself or cannot hold all it was given."""
