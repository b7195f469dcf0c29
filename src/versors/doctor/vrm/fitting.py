"""The fit for an avatar, from its survey to the fixed character."""

import numpy as np

from versors.doctor.fitting.options import Options
from versors.doctor.fitting.stages import part_of, worse_points
from versors.doctor.survey import Progress, Survey
from versors.doctor.vrm.assembly import with_helpers
from versors.doctor.vrm.joints import find_symmetry, unpredictable
from versors.doctor.vrm.patch import MOST_POINTS, Patch
from versors.doctor.vrm.placing import choose_helpers
from versors.doctor.vrm.reweighting import locked_weights, refit_weights
from versors.doctor.vrm.sites import find_sites
from versors.doctor.vrm.training import training_poses
from versors.rig.character import Character

_TRIAL_POSES, _TRIAL_SEED = 60, 1730


def fit_avatar(survey: Survey, options: Options, progress: Progress) -> Character:
    """The survey's character, with helper bones that node constraints drive."""
    avatar, slots = survey.original, options.influences
    locked = ~options.hosts | unpredictable(avatar)
    symmetry = find_symmetry(avatar) if options.symmetric else None
    training = training_poses(survey, symmetry)
    step = -(-sum(len(body.points) for body in survey.bodies) // MOST_POINTS)
    patches = {}
    for index, body in enumerate(survey.bodies):
        held, free = locked_weights(body, locked)
        if len(points := np.flatnonzero(free)[::step]):
            patches[index] = Patch(survey, index, points, held[points], training, slots)
    sites = find_sites(survey, training, symmetry, options.sources & ~locked, locked)
    groups = [group for group in sites if group[0].body in patches]
    choices = choose_helpers(
        patches, groups, options.bones, options.tolerance, part_of(progress, 0, 0.7)
    )
    weights = [
        refit_weights(survey, index, choices, training, slots, locked)
        for index in range(len(survey.bodies))
    ]
    progress(0.8)

    trial = with_helpers(survey, choices, weights)
    for poses in survey, survey.over(survey.range_of_motion.mixed(_TRIAL_POSES, _TRIAL_SEED)):
        before, after = (poses.measure(each, lambda done: None) for each in (avatar, trial))
        for fitted, worse in zip(weights, worse_points(poses, before, after), strict=True):
            fitted.changed[worse & ~fitted.crowded] = False
    progress(1.0)
    return with_helpers(survey, choices, weights)
