"""A skin's joints and weights as attributes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats, Integers
from versors.errors import FileError
from versors.formats.gltf.document import VERTEX_DATA, Document, Json
from versors.formats.gltf.rules import ORIGINAL
from versors.rig.mesh import Mesh
from versors.skinning.cpu.packing import by_weight
from versors.skinning.geometry import MOST_JOINTS
from versors.skinning.skin import Skin


class InfluenceWriter:
    """`compact` is for a compressed file, in which the weights of a fix get a byte each."""

    def __init__(self, document: Document, compact: bool) -> None:
        self._document, self._compact = document, compact
        self._current: dict[Skin, Json] = {}
        self._original: dict[Skin, Json] = {}

    def attributes(self, mesh: Mesh, before: Mesh | None, stored: Json) -> Json:
        """`stored` are the attributes from which `before` was read."""
        skin, kept = mesh.skin, mesh.original_weights
        if skin not in self._current:
            self._current[skin] = self._normalised(skin, self._compact and kept is not None)
        if kept is None:
            return self._current[skin]
        if found := before and _holding(kept, before, stored):
            return self._current[skin] | found
        if skin not in self._original:
            self._original[skin] = self._in_fours(ORIGINAL, *kept)
        return self._current[skin] | self._original[skin]

    def _normalised(self, skin: Skin, compact: bool) -> Json:
        """Distinct joints, heaviest first, with weights that sum to 1."""
        if skin.joint_count > MOST_JOINTS:
            raise FileError(f"glTF numbers {MOST_JOINTS} joints, got {skin.joint_count}")
        joints, weights = by_weight(skin.joints, skin.weights)
        weights = np.where(joints < 0, 0, weights / weights.sum(axis=1, keepdims=True))
        columns = max(int(weights.any(axis=0).sum()), 1)
        return self._in_fours("", joints[:, :columns], weights[:, :columns], compact)

    def _in_fours(
        self, prefix: str, joints: Integers, weights: Floats, compact: bool = False
    ) -> Json:
        padding = (0, 0), (0, -joints.shape[1] % 4)
        weights = np.pad(weights, padding).astype(np.float32)
        shares = _in_bytes(weights) if compact else weights
        joints = np.where(shares > 0, np.pad(joints, padding), 0)
        joints = joints.astype(np.uint8 if compact and joints.max() < 256 else np.uint16)
        return {
            f"{prefix}{name}_{first // 4}": self._document.add_accessor(
                rows[:, first : first + 4], VERTEX_DATA, normalized=compact and rows is shares
            )
            for first in range(0, joints.shape[1], 4)
            for name, rows in (("JOINTS", joints), ("WEIGHTS", shares))
        }


def is_influence(attribute: str) -> bool:
    return attribute.startswith(("JOINTS_", "WEIGHTS_", ORIGINAL))


def _in_bytes(weights: Floats) -> NDArray[Any]:
    """Rounding the running total keeps each sum at just 255, as glTF requires."""
    totals = np.rint(255 * np.cumsum(weights, axis=1, dtype=np.float64))
    return np.diff(totals, axis=1, prepend=0).astype(np.uint8)


def _holding(wanted: tuple[Integers, Floats], before: Mesh, stored: Json) -> Json | None:
    """The file's accessors that hold these joints and weights already, by their new names."""
    for prefix, held in (
        (ORIGINAL, before.original_weights),
        ("", (before.skin.joints, before.skin.weights) if before.is_skinned else None),
    ):
        if held and all(map(np.array_equal, wanted, held)):
            sets = range(held[0].shape[1] // 4)
            names = [f"{kind}_{n}" for n in sets for kind in ("JOINTS", "WEIGHTS")]
            return {ORIGINAL + name: stored[prefix + name] for name in names}
    return None
