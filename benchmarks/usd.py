"""UsdSkel as a peer: float32, serial, in place, with its arrays built beforehand."""

from itertools import cycle

import numpy as np
from pxr import Gf, UsdSkel, Vt

TOKENS = {"dqs": "dualQuaternion", "lbs": "classicLinear"}


def _tables(matrices):
    rows = np.ascontiguousarray(matrices.transpose(0, 2, 1), np.float32)
    turns = np.linalg.inv(rows[:, :3, :3]).transpose(0, 2, 1).copy()
    return Vt.Matrix4fArray.FromNumpy(rows), Vt.Matrix3fArray.FromNumpy(turns)


def skinner(skin, matrices, method, normals=False):
    """A call that skins once. UsdSkel overwrites its input, and is not charged for restoring it.
    Given the matrices of several poses, each call takes the next."""
    poses = cycle([_tables(pose) for pose in matrices.reshape(-1, *matrices.shape[-3:])])
    weights = (skin.weights / skin.weights.sum(1, keepdims=True)).astype(np.float32)
    joints = Vt.IntArray.FromNumpy(skin.joints.astype(np.int32).ravel())
    influences = joints, Vt.FloatArray.FromNumpy(weights.ravel()), weights.shape[1]
    points = Vt.Vec3fArray.FromNumpy(skin.positions.astype(np.float32))
    directions = Vt.Vec3fArray.FromNumpy(skin.normals) if normals else None
    token, bind, bind_turn = TOKENS[method], Gf.Matrix4f(1), Gf.Matrix3f(1)

    def run():
        transforms, turns = next(poses)
        assert UsdSkel.SkinPoints(token, bind, transforms, *influences, points, True)
        if normals:
            assert UsdSkel.SkinNormals(token, bind_turn, turns, *influences, directions, True)
        return points

    return run
