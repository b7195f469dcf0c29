"""The fit for an avatar, from its survey to the fixed character."""

import numpy as np
from numpy.typing import NDArray

from versors.doctor.survey import Progress, Survey
from versors.doctor.vrm.assembly import Weights, with_helpers
from versors.doctor.vrm.placing import choose_helpers, fit_weights
from versors.doctor.vrm.training import training_poses
from versors.rig.character import Character


def fit_avatar(
    survey: Survey,
    most: int,
    slots: int,
    limit: float,
    *,
    allowed: NDArray[np.bool_] | None = None,
    symmetric: bool = True,
    progress: Progress = lambda fraction: None,
) -> Character:
    """The survey's character with up to `most` helpers and `slots` influences a vertex.

    It stops once no vertex is further than `limit` off. `allowed` (nodes,) marks the joints that
    may drive a helper.
    """
    errors = survey.measure(survey.original, lambda fraction: None)
    training = training_poses(survey, errors)
    choices = choose_helpers(
        survey, training, most, limit, slots, lambda fraction: progress(0.7 * fraction)
    )
    weights = []
    for index, body in enumerate(survey.bodies):
        own = [choice for choice in choices if choice.body == index]
        crowded = np.count_nonzero(body.weights, axis=1) > slots
        joints, shares = body.joints, body.weights
        if own or crowded.any():
            joints, shares = fit_weights(survey, index, own, training, slots)
        # Elsewhere the painted weights stay as they are.
        weights.append(
            Weights(joints, shares, crowded | (joints >= len(body.nodes)).any(axis=1), crowded)
        )
    result = with_helpers(survey, choices, weights)
    remaining = survey.measure(result, lambda fraction: progress(0.8 + 0.2 * fraction))

    # The fit saw only some poses. A point that all the frames show to be worse off goes back.
    worst, regrets = max(float(e.worst.max()) for e in errors.values()), False
    for body, fitted in zip(survey.bodies, weights, strict=True):
        for member in body.blending:
            old, new = errors[member.mesh], remaining[member.mesh]
            worse = ((new.squares > old.squares) | (new.worst > worst))[member.vertices]
            points = member.points[worse & (fitted.changed & ~fitted.crowded)[member.points]]
            fitted.changed[points], regrets = False, regrets or len(points) > 0
    return with_helpers(survey, choices, weights, result) if regrets else result
