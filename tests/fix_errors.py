"""Comparing a fixed character with its original."""

import numpy as np

from benchmarks.fix_quality import errors, frames, positions, reloaded

__all__ = ["UNIVERSAL", "dense_weights", "error_left", "positions", "reloaded"]

UNIVERSAL = "UniversalAnimationLibrary/AnimationLibrary_Godot_Standard.gltf"


def dense_weights(mesh):
    """(vertices, joints), which the order of a vertex's influences does not change."""
    slots = mesh.skin.joints[..., None] == np.arange(len(mesh.joint_nodes))
    weights = np.einsum("vsj,vs->vj", slots, mesh.skin.weights)
    return weights / weights.sum(axis=1, keepdims=True)


def error_left(original, fixed, clips, look="natural"):
    """RMS and worst, as fractions of the original's, in these clips or those of these indices."""
    found = errors(original, fixed, frames(original, map(original.clip, clips)), look)
    return found.left, found.worst[1].max() / found.worst[0].max()
