"""Slow, literal versions of the rules, on SciPy. They share no code with the library."""

import numpy as np
from scipy.spatial.transform import Rotation


def product(a, b):
    scalar = a[0] * b[0] - a[1:] @ b[1:]
    return np.r_[scalar, a[0] * b[1:] + b[0] * a[1:] + np.cross(a[1:], b[1:])]


def nearest_rotation(linear):
    u, _, vt = np.linalg.svd(linear * np.sign(np.linalg.det(linear)))
    return Rotation.from_matrix(u @ vt)


def lbs(mesh, matrices):
    weights = mesh["weights"] / mesh["weights"].sum(axis=1, keepdims=True)
    blended = np.einsum("vk,vkij->vij", weights, matrices[mesh["joints"]])
    return np.einsum("vij,vj->vi", blended[:, :3, :3], mesh["positions"]) + blended[:, :3, 3]


def dqs(mesh, matrices, rotations=None):
    """Blend the rigid motions with rotation R and translation M p - R p."""
    rotations = rotations or [nearest_rotation(matrix[:3, :3]) for matrix in matrices]
    result = []
    for p, joints, weights in zip(mesh["positions"], mesh["joints"], mesh["weights"], strict=True):
        p = p.astype(float)
        pivot = rotations[joints[weights == weights.max()].min()].as_quat(scalar_first=True)
        real, dual = np.zeros(4), np.zeros(4)
        for joint, weight in zip(joints, weights, strict=True):
            r = rotations[joint].as_quat(scalar_first=True)
            r = -r if r @ pivot < 0 else r
            translation = (matrices[joint] @ np.r_[p, 1])[:3] - rotations[joint].apply(p)
            real, dual = real + weight * r, dual + weight * product(np.r_[0, translation], r) / 2
        real, dual = real / np.linalg.norm(real), dual / np.linalg.norm(real)
        translation = 2 * product(dual, real * [1, -1, -1, -1])[1:]
        result.append(Rotation.from_quat(real, scalar_first=True).apply(p) + translation)
    return np.array(result)


def natural(mesh, matrices, rotations=None):
    """The centre blends linearly, and the rest of the way by DQS of the joints' linear parts."""
    linear = np.array(matrices)
    linear[:, :3, 3] = 0
    arms = mesh | {"positions": mesh["positions"].astype(float) - mesh["centres"]}
    return lbs(mesh | {"positions": mesh["centres"]}, matrices) + dqs(arms, linear, rotations)


def world_matrices(parents, translations, rotations, scales):
    local = np.tile(np.eye(4), (len(parents), 1, 1))
    turns = Rotation.from_quat(np.array(rotations), scalar_first=True).as_matrix()
    local[:, :3, :3], local[:, :3, 3] = turns * np.array(scales)[:, None, :], translations

    def world(node):
        return local[node] if parents[node] < 0 else world(parents[node]) @ local[node]

    return np.array([world(node) for node in range(len(parents))])
