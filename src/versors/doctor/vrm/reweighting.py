"""The weights of all of a body's points, once its helpers are chosen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats, Integers
from versors.doctor.body import WeldedBody
from versors.doctor.survey import Survey
from versors.doctor.vrm.joints import head_nodes
from versors.doctor.vrm.patch import MOST_POINTS, Patch
from versors.doctor.vrm.placing import Choice
from versors.doctor.vrm.training import Training

_LEAST_HEAD_WEIGHT = 0.005  # which still counts when it is stored in a byte
_LEAST_FREE_WEIGHT = 1e-3


class Weights(NamedTuple):
    """For each point of a body. Its helpers are numbered on from its joints."""

    joints: Integers
    weights: Floats
    changed: NDArray[np.bool_]  # the others keep their original weights
    crowded: NDArray[np.bool_]  # these had too many influences to keep them


def locked_weights(body: WeldedBody, locked: NDArray[np.bool_]) -> tuple[Floats, NDArray[np.bool_]]:
    """The weights (points, influences) on `locked` nodes, and which points have more to fit."""
    weights = body.weights * locked[body.nodes][body.joints]
    return weights, weights.sum(axis=1) < 1 - _LEAST_FREE_WEIGHT


def refit_weights(
    survey: Survey,
    index: int,
    choices: Sequence[Choice],
    training: Training,
    slots: int,
    locked: NDArray[np.bool_],
) -> Weights:
    """`locked` (nodes,) keep their weights, and a point that has any on the head keeps some."""
    body, own = survey.bodies[index], [choice for choice in choices if choice.site.body == index]
    crowded = np.count_nonzero(body.weights, axis=1) > slots
    joints, weights = np.zeros((len(crowded), slots), np.int64), np.zeros((len(crowded), slots))

    def fit(chosen: NDArray[np.bool_], held: Floats) -> None:
        counts = np.count_nonzero(held, axis=1)
        for count in np.unique(counts[chosen]).tolist():
            alike = np.flatnonzero(chosen & (counts == count))
            for points in np.array_split(alike, -(-len(alike) // MOST_POINTS)):
                patch = Patch(survey, index, points, held[points], training, slots - count)
                for choice in own:
                    patch.add(*choice)
                found, shares = (part[:, :slots] for part in patch.influences())
                joints[points], weights[points] = found, shares

    held, free = locked_weights(body, locked)
    # A crowded point must give up some joints, even if they are all locked.
    held[crowded] *= (np.cumsum(held > 0, axis=1) < slots)[crowded]
    held[crowded & (held.sum(axis=1) > 1 - _LEAST_FREE_WEIGHT)] = 0
    fitted = crowded | (free & np.any([crowded, *(choice.site.reach for choice in own)], axis=0))
    fit(fitted, held)

    on_head = head_nodes(survey.original)
    hung = [on_head[choice.site.source] and choice.linkage.on_source for choice in own]
    hides = np.array([*on_head[body.nodes], *hung], bool)
    kept = (weights * hides[joints]).max(axis=1)
    had = body.weights * hides[body.joints]
    needed = np.minimum(had.max(axis=1), _LEAST_HEAD_WEIGHT)
    lost = fitted & (kept < needed)
    full = lost & (np.count_nonzero(held, axis=1) + 1 >= slots)
    held[full & crowded] = 0
    fitted &= crowded | ~full
    rows = np.flatnonzero(lost & fitted)
    held[rows, had[rows].argmax(axis=1)] = needed[rows]
    fit(lost & fitted, held)

    # Where no helper is of use, the painted weights stay as they are.
    helped = fitted & (joints >= len(body.nodes)).any(axis=1)
    return Weights(joints, weights, crowded | helped, crowded)
