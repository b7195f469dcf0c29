"""Which columns hold each object's rotation and position, and how to read them."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from versors import checks, quat
from versors.arrays import Floats
from versors.errors import FileError
from versors.formats.tables.columns import Column, pick
from versors.formats.tables.options import ROTVEC, TableOptions, convention

_DRIFT = 0.05  # how far from orthonormal a matrix in a file may be
_RATE_OR_FORCE = re.compile(r"/ ?s|\bs\^?-\d|^(n.?m|n|g|[u\N{GREEK SMALL LETTER MU}]t|dps)$")
_LACKS_ITS_W = re.compile(r"[\W_]*q", re.IGNORECASE)


class PoseColumns(NamedTuple):
    """The columns of one object."""

    name: str
    rotation: list[Column]
    to_quaternions: Callable[[Floats], Floats]  # NaN for a row that is no rotation
    position: list[Column]
    breaks: list[Column]


def find_pose_columns(columns: Sequence[Column], options: TableOptions) -> list[PoseColumns]:
    by_owner = defaultdict(list)
    for column in columns:
        if not _RATE_OR_FORCE.search(column.remark):
            by_owner[column.owner].append(column)
    objects = []
    for name, own in by_owner.items():
        for find in (_quaternion, _matrix, _euler):
            if found := find(own, options):
                rest = [column for column in own if column not in found[0]]
                position = pick(rest, ("position", "bare"), "xyz") or _last_column(own)
                objects.append(
                    PoseColumns(name, *found, position, pick(own, ("break",), ("break",)))
                )
                break
    if not objects:
        headings = checks.listed([column.heading for column in columns], 30)
        raise FileError(
            f"found no rotation among the columns {headings}; expected qw, qx, qy and qz, or roll, "
            "pitch and yaw, or r11 to r33. Name them with --column qw=NAME, or give --layout"
        )
    if len(objects) == 1 and not objects[0].position:  # as in "imu_qw" beside a plain "x"
        unowned = [column for column in by_owner[""] if column not in objects[0].rotation]
        return [objects[0]._replace(position=pick(unowned, ("position", "bare"), "xyz"))]
    return objects


_Found = tuple[list[Column], Callable[[Floats], Floats]] | None


def _quaternion(columns: Sequence[Column], options: TableOptions) -> _Found:
    if named := pick(columns, ("quaternion", "rotation"), "wxyz"):
        return named, np.asarray
    numbered = pick(columns, ("quaternion",), "0123") or pick(columns, ("quaternion",), "1234")
    if not numbered:
        bare = pick(columns, ("bare",), "wxyz")
        return (bare, np.asarray) if bare else None
    if options.order is None:
        headings = checks.listed([column.heading for column in numbered])
        raise FileError(f"{headings} do not say which is the scalar; give --order wxyz or xyzw")
    return [numbered[options.order.index(part)] for part in "wxyz"], np.asarray


def _first_index(columns: Sequence[Column]) -> int:
    return 0 if pick(columns, ("matrix",), ("00",)) else 1


def _matrix(columns: Sequence[Column], options: TableOptions) -> _Found:
    indices = range(first := _first_index(columns), first + 3)
    entries = pick(columns, ("matrix",), [f"{i}{j}" for i in indices for j in indices])

    def to_quaternions(values: Floats) -> Floats:
        matrices = values.reshape(-1, 3, 3).clip(-2, 2)
        drifted = ~(np.abs(matrices @ matrices.mT - np.eye(3)).max(axis=(1, 2)) < _DRIFT)
        matrices[drifted] = np.nan
        return quat.from_matrix(matrices, on_invalid="nan")

    return (entries, to_quaternions) if entries else None


def _last_column(columns: Sequence[Column]) -> list[Column]:
    first = _first_index(columns)
    return pick(columns, ("matrix",), [f"{first + row}{first + 3}" for row in range(3)])


def _euler(columns: Sequence[Column], options: TableOptions) -> _Found:
    by_name = pick(columns, ("rotation",), ("roll", "pitch", "yaw"))
    by_axis = pick(columns, ("rotation", "quaternion"), "xyz")
    by_axis *= not any(_LACKS_ITS_W.match(c.heading.removeprefix(c.owner)) for c in by_axis)
    angles = by_axis or by_name or pick(columns, ("rotation",), "123")
    if not angles:
        return None
    headings = checks.listed([column.heading for column in angles])
    stated = convention(options.euler or angles[0].remark)
    units = [options.angle_unit or column.unit(("deg", "rad")) for column in angles]
    radians = np.array([np.pi / 180 if unit == "deg" else 1.0 for unit in units])
    is_vector = options.euler == ROTVEC and angles is not by_name
    vector = f" (or {ROTVEC}, for a rotation vector)" * (angles is not by_name)
    needs = [f"--euler, such as intrinsic-zyx{vector}"] * (not stated and not is_vector)
    needs += ["--angle-unit deg or rad"] * (None in units)
    if is_vector and not needs:
        return angles, lambda values: quat.from_rotvec(values * radians, on_invalid="nan")
    if stated is None or needs:
        raise FileError(f"the header does not say what {headings} mean; give {' and '.join(needs)}")
    sequence, intrinsic = stated
    if angles is by_axis or angles is by_name:
        if len(set(sequence)) < 3:
            raise FileError(
                f"{sequence} repeats an axis; name its angles with --column angle1=NAME"
            )
        if angles is by_name and sequence[1] != "y":
            raise FileError(
                f"with {sequence}, {headings} could be about any axes; "
                "name each axis, as in --column ry=yaw"
            )
        order = ["xyz".index(axis) for axis in sequence]
        angles, radians = [angles[k] for k in order], radians[order]
    return angles, lambda values: quat.from_euler(
        values * radians, sequence, intrinsic=intrinsic, on_invalid="nan"
    )
