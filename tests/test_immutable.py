import copy
import pickle

import numpy as np
import pytest

from versors import InvalidInputError
from versors.immutable import FrozenDict, Immutable, locked


class Box(Immutable):
    def __init__(self, values, label=""):
        self.values = locked(np.array(values))
        self.label = label
        self.nested = (FrozenDict(first=self.values),)

    def replace(self, **changes):
        return self._replaced(changes)


class Crate(Box):
    def __init__(self, values, label=""):
        super().__init__(values, label)
        self.size = len(values)


COPIES = [lambda x: x, copy.copy, copy.deepcopy] + [
    lambda x, protocol=protocol: pickle.loads(pickle.dumps(x, protocol)) for protocol in (4, 5)
]


@pytest.mark.parametrize("size", [3, 3000])
@pytest.mark.parametrize("copied", COPIES)
def test_the_base_class_holds_through_every_kind_of_copy(copied, size):
    crate = copied(Crate(np.arange(size)))
    with pytest.raises(AttributeError, match=r"Crate is immutable.*replace\(label=\.\.\.\)"):
        crate.label = "other"
    with pytest.raises(AttributeError, match="with other values, label"):
        del crate.size
    with pytest.raises(ValueError, match="WRITEABLE"):
        crate.values.flags.writeable = True
    with pytest.raises(TypeError, match="read-only"):
        crate.nested[0]["second"] = 1
    assert crate.nested[0]["first"] is crate.values
    assert crate.replace(label="other").size == size
    with pytest.raises(InvalidInputError, match="takes values, label, got size"):
        crate.replace(size=1)
