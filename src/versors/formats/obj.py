"""One pose as a Wavefront OBJ file."""

import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from versors.formats.files import replacing
from versors.rig.character import Character
from versors.rig.pose import Pose
from versors.rig.skin import Method

_ROWS_AT_ONCE = 16_384


def write_obj(character: Character, pose: Pose, method: Method, normals: bool, path: Path) -> None:
    first_vertex = first_normal = 1
    with replacing(path) as file:
        for mesh in character.meshes:
            deformed = mesh.deform(pose, method, normals=normals, tangents=False)
            name = re.sub(r"[^\w.-]", "_", character.skeleton.names[mesh.node])  # stays one word
            file.write(f"o {name}_{mesh.primitive}\n".encode())
            _write_rows(file, "v %.9g %.9g %.9g\n", deformed.positions)
            faces = mesh.outward_triangles(pose).astype(np.int64)
            if deformed.normals is None:
                _write_rows(file, "f %d %d %d\n", faces + first_vertex)
            else:
                _write_rows(file, "vn %.6f %.6f %.6f\n", deformed.normals)
                pairs = np.stack([faces + first_vertex, faces + first_normal], axis=-1)
                _write_rows(file, "f %d//%d %d//%d %d//%d\n", pairs)
                first_normal += len(mesh.skin)
            first_vertex += len(mesh.skin)


def _write_rows(file: BinaryIO, line: str, rows: NDArray[Any]) -> None:
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows[start : start + _ROWS_AT_ONCE]
        file.write((line * len(part) % tuple(part.ravel().tolist())).encode())
