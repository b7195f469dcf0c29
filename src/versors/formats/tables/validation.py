"""Whether a table's values bear out what its headings seem to say."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors import checks
from versors.arrays import Floats
from versors.errors import FileError
from versors.formats.tables.poses import PoseColumns

_SAMPLE = 1000  # rows
_NORM_SLACK = 0.1
_LABEL = re.compile(
    r"(id|name|(.*[\W_])?(child_frame|body|object|joint|bone|segment|sensor|device|tracker)"
    r"[\W_]?(id|name)?)",
    re.IGNORECASE,
)


def require_unit_norms(pose: PoseColumns, quaternions: Floats) -> None:
    """For columns such as x, y, z and w, which could as well be a position and a speed."""
    norms = np.linalg.norm(quaternions[:: len(quaternions) // _SAMPLE + 1], axis=-1)
    norms = norms[norms > 0]
    if len(norms) and np.median(np.abs(norms - 1)) > _NORM_SLACK:
        headings = checks.listed([column.heading for column in pose.rotation])
        raise FileError(
            f"{headings} have a norm of about {np.median(norms):.3g}, so they hardly are a "
            "quaternion; check any --layout, and say what each is, as in --column qw=NAME "
            "or --column other=NAME"
        )


def require_one_object(extras: Mapping[str, NDArray[Any]]) -> None:
    """Rows that take turns between objects would be cleaned into the mean of them all."""
    for heading, column in extras.items():
        if _LABEL.fullmatch(heading):
            labels = column[:_SAMPLE]
            names, changes = list(dict.fromkeys(labels.tolist())), (labels[1:] != labels[:-1]).sum()
            if 2 * len(names) <= len(labels) and changes > max(len(names), len(labels) / 4):
                raise FileError(
                    f"its rows take turns between the objects {checks.listed(names, 5)}; give each "
                    f"its own columns or file, or, if they are one, --column other={heading}"
                )
