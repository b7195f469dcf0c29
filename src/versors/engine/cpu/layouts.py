"""Whether arguments are laid out as earlier ones were. Python takes longer to ask than a small
call takes to run."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from versors.engine.cpu.flow import leave, loop, when
from versors.engine.cpu.kernel import Arguments, kernel
from versors.engine.cpu.memory import ArrayObject


def _compare(*objects: ArrayObject, count: int) -> None:
    for model, given in zip(objects[:count], objects[count:], strict=True):
        with when(model.type != given.type):
            leave(0)
        with when(~model.is_float):
            with when((model.dtype != given.dtype) | (model.ndim != given.ndim)):
                leave(0)
            for axis in loop(0, model.ndim):
                with when(
                    (model.shape[axis] != given.shape[axis])
                    | (model.strides[axis] != given.strides[axis])
                ):
                    leave(0)


_comparison = kernel(_compare, Arguments.OBJECTS)


def laid_out_like(*values: Any) -> Callable[..., int]:
    """For plain arrays and floats. The result takes as many objects of any kind, and gives `DONE`
    if their types, shapes and strides are the same."""
    models = [
        np.lib.stride_tricks.as_strided(np.empty(1, x.dtype), x.shape, x.strides, writeable=False)
        if type(x) is np.ndarray
        else 0.0
        for x in values
    ]
    compare = _comparison(None, count=len(models))
    compare.run(*models, *models)  # compiles
    return partial(compare.run, *models)
