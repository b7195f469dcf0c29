"""Choosing the backend for the tensors of a call."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from versors.engine.tensors.libraries import library_of
from versors.errors import InvalidInputError

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend


def backend_of(*values: object) -> Backend:
    tensors = [value for value in values if library_of(value)]
    libraries = sorted({str(library_of(tensor)) for tensor in tensors})
    if len(libraries) > 1:
        raise InvalidInputError(f"tensors must be of one library, got {' and '.join(libraries)}")
    return _backend_type(libraries[0])(tensors)


@cache
def _backend_type(library: str) -> type[Backend]:
    if library == "torch":
        from versors.engine.tensors.pytorch import TorchBackend

        return TorchBackend
    if library == "jax":
        from versors.engine.tensors.xla import JaxBackend

        return JaxBackend
    from versors.engine.tensors.backend import Backend

    return Backend
