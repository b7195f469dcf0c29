"""Moving weight from hosts to their helpers, and back."""

import numpy as np

from versors.arrays import Floats, Integers

_NOTHING = 1e-5  # of a host's weight


def given_to_helpers(
    joints: Integers, weights: Floats, hosts: Integers, first: int, fractions: Floats, slots: int
) -> tuple[Integers, Floats]:
    """Influences (vertices, slots), heaviest first. Helper k is the joint `first + k`, and takes
    `fractions[:, k]` of the weight of the joint `hosts[k]`. A full vertex stays as it is."""
    of_host = joints[:, :, None] == hosts
    taken = (weights[:, :, None] * of_host).sum(axis=1) * fractions
    kept = 1 - (of_host * fractions[:, None]).sum(axis=2)
    merged = np.hstack([weights * np.where(kept < _NOTHING, 0, kept), taken])
    full = np.count_nonzero(merged, axis=1) > slots
    merged[full] = np.pad(weights[full], ((0, 0), (0, len(hosts))))
    every = np.hstack([joints, np.broadcast_to(first + np.arange(len(hosts)), taken.shape)])
    return _heaviest(every, merged, slots)


def given_back(joints: Integers, weights: Floats, hosts: Integers) -> tuple[Integers, Floats]:
    """Influences with each joint replaced by its entry in `hosts`, and equal joints merged."""
    owners = hosts.take(joints, mode="clip")  # a slot without weight may hold any number
    same = owners[:, :, None] == owners[:, None]
    leads = same.argmax(axis=2) == np.arange(joints.shape[1])
    return _heaviest(owners, (same * weights[:, None]).sum(axis=2) * leads, joints.shape[1])


def _heaviest(joints: Integers, weights: Floats, slots: int) -> tuple[Integers, Floats]:
    order = np.argsort(-weights, axis=1, kind="stable")[:, :slots]
    chosen = np.take_along_axis(weights, order, 1)
    return np.where(chosen > 0, np.take_along_axis(joints, order, 1), 0), chosen
