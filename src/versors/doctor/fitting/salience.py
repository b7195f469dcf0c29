"""How much each point's error shows.

A plain sum over vertices favours dense, thick parts such as hips. The eye goes to an elbow that
loses its width, however few vertices it has.
"""

from typing import NamedTuple

import numpy as np

from versors.arrays import Floats, Integers
from versors.doctor.survey import Errors, Survey

_THINNEST = 0.01  # of the character's size, added to every limb's radius
_SHARE = 0.5  # of the plain sum, which severities add to it


class Collapse(NamedTuple):
    """For each point of a body, under linear blending. Its depth is its largest error as a share
    of its distance from its bones."""

    severities: Floats  # the area around it, times the fourth power of its depth
    frames: Integers  # where it is deepest
    counts: Floats  # how many vertices it counts as, in a sum of squared errors


def collapse_of(survey: Survey, index: int, errors: dict[int, Errors]) -> Collapse:
    body = survey.bodies[index]
    worst, areas, squares = np.zeros((3, len(body.points)))
    frames = np.zeros(len(worst), np.int64)
    for number, to_body, vertices, points in body.blending:
        own, mesh = errors[number], survey.original.meshes[number]
        worst[points], squares[points] = own.worst[vertices], own.squares[vertices]
        frames[points] = own.frame[vertices]
        if mesh.triangles is not None:
            a, b, c = (mesh.skin.positions @ to_body[:3, :3].T)[mesh.triangles.T]
            each = np.linalg.norm(np.cross(b - a, c - a), axis=1)
            around = np.bincount(mesh.triangles.ravel(), np.repeat(each, 3), len(mesh.skin))
            areas += np.bincount(points, around[vertices], len(areas))
    at_rest = body.matrices(survey.original.pose().world)[body.joints[:, 0], :3, :3]
    spokes = np.einsum("vab,vb->va", at_rest, body.points - survey.centres[index])
    depths = worst / (np.linalg.norm(spokes, axis=1) + _THINNEST * survey.size)
    severities = areas / (areas.sum() + 1e-300) * depths**4
    added = _SHARE * (body.copies @ squares) * severities / (severities.sum() + 1e-300)
    return Collapse(severities, frames, body.copies + added / (squares + 1e-300))
