"""Cutting points down to a number of influences, with as little change as the poses allow."""

import numpy as np

from versors.arrays import Floats, Integers
from versors.doctor.body import WeldedBody
from versors.doctor.fitting.samples import PoseSamples

_AT_ONCE = 4096
_RIDGE = 1e-6


def limited_influences(body: WeldedBody, poses: PoseSamples, most: int) -> tuple[Integers, Floats]:
    """The joints and weights (points, up to `most`) of the body's points, heaviest first."""
    joints, weights = body.joints.copy(), body.weights.copy()
    crowded = np.flatnonzero(np.count_nonzero(weights, axis=1) > most)
    if len(crowded):
        used = np.unique(joints[crowded])
        scaled = poses.matrices[:, used, :3] * np.sqrt(poses.importance)[:, None, None, None]
        flat = scaled.swapaxes(1, 2).reshape(3 * len(poses), -1)
        moments = (flat.T @ flat).reshape(len(used), 4, len(used), 4).swapaxes(1, 2)
        for rows in np.array_split(crowded, len(crowded) // _AT_ONCE + 1):
            own, places = np.searchsorted(used, joints[rows]), body.points[rows]
            places = np.column_stack([places, np.ones(len(rows))])
            pairs = moments[own[:, :, None], own[:, None]]
            gram = np.einsum("vjka,va->vjk", np.einsum("vjkab,vb->vjka", pairs, places), places)
            weights[rows] = _thinned(gram, weights[rows], most)
    order = np.argsort(-weights, axis=1, kind="stable")[:, :most]
    return np.take_along_axis(joints, order, 1), np.take_along_axis(weights, order, 1)


def _thinned(gram: Floats, weights: Floats, most: int) -> Floats:
    """`d gram d` is how far a change d in the weights moves a point, squared. One joint at a time
    hands its weight to another; then those that are left share it by least squares."""
    rows, eye = np.arange(len(weights)), np.eye(weights.shape[1])
    own = np.diagonal(gram, axis1=1, axis2=2)
    apart = own[:, :, None] + own[:, None] - 2 * gram  # for changes that sum to zero, -2 gram
    now = weights.copy()
    while (going := np.count_nonzero(now, axis=1) > most).any():
        pull = (apart @ (now - weights)[..., None])[..., 0]
        cost = now[..., None] * (now[..., None] * apart + pull[..., None] - pull[:, None])
        possible = (now > 0)[:, :, None] & (now > 0)[:, None] & (eye == 0)
        best = np.where(possible, cost, np.inf).reshape(len(rows), -1).argmin(axis=1)
        giver, taker = np.divmod(best, len(eye))
        now += (now[rows, giver] * going)[:, None] * (eye[taker] - eye[giver])
    # Each step moves weight from the heaviest joint to one that is kept.
    steps = (eye - eye[now.argmax(axis=1), None]) * (now > 0)[..., None]
    ridge = (_RIDGE * apart.max(axis=(1, 2)) + 1e-100)[:, None, None] * eye
    slope = steps @ apart @ (now - weights)[..., None]
    better = now + (steps.mT @ np.linalg.solve(ridge - steps @ apart @ steps.mT, slope))[..., 0]
    return np.where((better >= 0).all(axis=1, keepdims=True), better, now)
