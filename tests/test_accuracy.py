import numpy as np
import pytest
from exact import CASES, worst_error


@pytest.mark.parametrize(("dtype", "radians"), [(np.float64, 2e-15), (np.float32, 1e-6)])
@pytest.mark.parametrize("name", CASES)
def test_within_bounds_of_mpmath(name, dtype, radians):
    assert worst_error(name, dtype, 600) <= radians
