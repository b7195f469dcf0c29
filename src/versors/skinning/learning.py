"""A skin's live arrays: tensors that are being learned or traced, and are read at each call."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from versors import arrays, checks
from versors.engine import tensors
from versors.errors import InvalidInputError
from versors.skinning.parts import Parts, label, require_weights


def separate(given: Parts) -> tuple[Parts, Parts | None]:
    """NumPy arrays to prepare a skin from, and any tensors, or functions that give them, which it
    must read anew at each call."""
    fixed, live = [], []
    for name, source in given._asdict().items():
        value = source() if callable(source) else source
        backend = tensors.backend_of(value) if tensors.among(value) else None
        if callable(source) and (backend is None or name == "joints"):
            raise InvalidInputError(
                f"{label(name)} may be a function only if that gives a tensor of real numbers to "
                f"learn, got {type(value).__name__}"
            )
        is_live = getattr(value, "requires_grad", False) or (backend is not None and backend.traced)
        live.append(source if is_live or callable(source) else None)
        if backend and backend.traced:  # only the shape and type are known
            is_index = name == "joints" and "int" in str(value.dtype)
            fixed.append(np.zeros(value.shape, int if is_index else backend.precision_of(value)))
        else:
            fixed.append(backend.to_numpy(value) if backend else value)
    return Parts(*fixed), Parts(*live) if any(x is not None for x in live) else None


def present_value(fixed: Parts, live: Parts | None, name: str) -> Any:
    """One of a skin's `Parts` as it stands, in a read-only NumPy array."""
    first, source = getattr(fixed, name), getattr(live, name, None)
    value = source() if callable(source) else source
    if value is None or (backend := tensors.backend_of(value)).traced:
        return first
    found = checks.finite_floats(backend.to_numpy(value), label(name), first.shape, first.dtype)
    if name == "weights":
        require_weights(found)
    return arrays.frozen(found)


def parameters_behind(live: Parts) -> list[tuple[str, Any, int]]:
    """For each PyTorch tensor that was computed from others: its name, each of those, and the
    count of in-place changes that it has had so far."""
    return [
        (name, leaf, leaf._version)
        for name, value in live._asdict().items()
        if getattr(value, "grad_fn", None) and not tensors.backend_of(value).traced
        if value._base is None or not value._base.is_leaf  # a view follows its parameter
        for leaf in _leaves(value.grad_fn)
    ]


def _leaves(last: Any) -> Iterator[Any]:
    waiting, seen = [last], {None, last}
    while waiting:
        step = waiting.pop()
        if type(step).__name__ == "AccumulateGrad":
            yield step.variable
        earlier = {before for before, _ in step.next_functions} - seen
        seen |= earlier
        waiting += earlier
