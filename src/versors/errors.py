"""The errors that input can cause. Each says what was expected and what arrived."""


class VersorsError(Exception):
    """Base of every error that input can cause.

    Examples:
        >>> import versors
        >>> try:
        ...     versors.quat.normalize([0, 0, 0, 0])
        ... except versors.VersorsError as error:
        ...     print(type(error).__name__)
        InvalidRotationError
    """


class InvalidInputError(VersorsError, ValueError):
    """An argument has the wrong shape, type or value. It is also a `ValueError`.

    The message names the argument, and the first element at fault.

    Examples:
        >>> from versors import Skeleton
        >>> Skeleton([-1, 0], names=["hip"])
        Traceback (most recent call last):
            ...
        versors.errors.InvalidInputError: expected 2 names, got 1
    """


class InvalidRotationError(InvalidInputError):
    """A rotation is not finite, its norm is under 1e-6, or its matrix is a mirror or singular.

    Functions that take `on_invalid` can give NaN or the identity for such a row instead.

    Examples:
        >>> from versors import quat
        >>> quat.normalize([[2, 0, 0, 0], [0, 0, 0, 0]])
        Traceback (most recent call last):
            ...
        versors.errors.InvalidRotationError: q[1] must be a finite quaternion with a norm of ...
        >>> quat.normalize([0, 0, 0, 0], on_invalid="identity")
        array([1., 0., 0., 0.])
    """


class FileError(VersorsError):
    """A file cannot be read or written, breaks its format, or passes a limit.

    Examples:
        >>> import versors
        >>> versors.load("missing.glb")
        Traceback (most recent call last):
            ...
        versors.errors.FileError: ...missing.glb...
    """


class MissingExtraError(VersorsError, ImportError):
    """The job needs an optional dependency that is not installed.

    The message says what to install. It is also an `ImportError`.

    Examples:
        >>> import versors
        >>> issubclass(versors.MissingExtraError, ImportError)
        True
    """


class FileWarning(UserWarning):
    """A file was read or written, but it disagrees with itself or cannot hold all it was given.

    A filter turns it into an exception.

    Examples:
        >>> import warnings, versors
        >>> with warnings.catch_warnings():
        ...     warnings.simplefilter("error", versors.FileWarning)  # then load or save
    """
