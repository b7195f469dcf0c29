"""Corrective morph targets for the error that helper bones leave.

The leading shapes of that error, seen in the bind pose, give ideal weights in each pose. These
are regressed on the joints' turns, which gives the rule. Each point's offsets are then fitted to
the weights that the rule really gives.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from versors import quat
from versors.arrays import Floats, Integers
from versors.doctor.body import Member
from versors.doctor.survey import Errors, Survey
from versors.doctor.vrm.training import training_poses
from versors.rig.character import Character
from versors.rig.mesh import Mesh
from versors.rig.rules.cubic import CubicCorrectives, driver_terms
from versors.rig.rules.transforms import as_matrices
from versors.skinning.skin import MorphTargets, Skin

_MOST_DRIVERS = 48
_POINT_POSES_AT_ONCE = 2**18
_SHAPE_POINTS = 3000
# Linear blending is singular at a collapse, where no offset could undo it and huge ones would try.
_DAMPING = 0.02
_GAIN_RIDGE = 1e-6


class _Part(NamedTuple):
    body: int
    points: Integers
    linear: Floats  # (poses, points, 3, 3) what blending does to an offset
    turned: Floats  # (poses, points, 3) the error, taken back by its transpose: never huge
    growth: Floats  # (points,) its mean squared scale


def with_correctives(
    survey: Survey, fixed: Character, errors: dict[int, Errors], most: int
) -> Character:
    training = training_poses(survey, errors, usual=1500, random=900)
    pairs, binds = _drivers(survey, errors)
    worlds = _with_helpers(fixed, training.worlds)
    scales = training.scales[:, 0]
    terms = driver_terms(training.worlds, pairs, binds).reshape(len(worlds), -1) * scales

    step = -(-sum(len(body.points) for body in survey.bodies) // _SHAPE_POINTS)
    shapes = (
        np.hstack([_in_bind_pose(survey, part) for part in _parts(survey, fixed, worlds, step)])
        * scales
    )
    normal = terms.T @ terms
    normal += _GAIN_RIDGE * np.trace(normal) / len(normal) * np.eye(len(normal)) + 1e-30 * np.eye(
        len(normal)
    )
    # Reduced-rank regression: the leading shapes among those that the terms can predict.
    lower = np.linalg.cholesky(normal)
    predicted = np.linalg.solve(lower, terms.T @ shapes)
    sizes, modes = np.linalg.eigh(predicted @ predicted.T)
    count = min(most, max(int((sizes > 1e-6 * sizes[-1]).sum()), 1))
    gains = np.linalg.solve(lower.T, modes[:, ::-1][:, :count])
    ideal = terms @ gains / scales
    peaks = np.take_along_axis(ideal, np.abs(ideal).argmax(axis=0)[None], 0)
    gains = (gains / np.where(peaks, peaks, 1)).astype(np.float32).astype(np.float64)

    offsets = [np.zeros((count, len(body.points), 3)) for body in survey.bodies]
    curves = terms @ gains
    for part in _parts(survey, fixed, worlds, 1):
        offsets[part.body][:, part.points] = _offsets(part, curves, scales)
    meshes = list(fixed.meshes)
    first_targets: dict[int, int] = {}
    for body, moved in zip(survey.bodies, offsets, strict=True):
        nodes = {meshes[member.mesh].node for member in body.blending}
        members = {member.mesh: member for member in body.members}
        first_targets |= {n: max(m.skin.morph_count for m in meshes if m.node == n) for n in nodes}
        for index, mesh in enumerate(meshes):
            if mesh.node in nodes:
                meshes[index] = _with_targets(
                    mesh, first_targets[mesh.node], moved, members.get(index)
                )
    rule = CubicCorrectives(
        first_targets, pairs, binds, gains.reshape(len(pairs), -1, count), survey.look
    )
    at_rest = rule.weights(survey.original.pose().world)  # the rest pose need not be the bind pose
    for index, mesh in enumerate(meshes):
        if mesh.node in first_targets:
            meshes[index] = mesh.replace(
                morph_weights=np.append(mesh.morph_weights[:-count], at_rest)
            )
    return fixed.replace(meshes=meshes, correctives=rule)


def _with_helpers(fixed: Character, worlds: Floats) -> Floats:
    """World transforms of the original's nodes, extended by those of the helpers."""
    extended = np.pad(worlds, [(0, 0), (0, len(fixed.skeleton) - worlds.shape[1]), (0, 0), (0, 0)])
    for helper in fixed.helpers:
        extended[:, helper.node] = worlds[:, helper.parent] @ as_matrices(helper.local(worlds))
    return extended


def _drivers(survey: Survey, errors: dict[int, Errors]) -> tuple[Integers, Floats]:
    """The pairs of joints whose shared points have most error left, and their bind rotations."""
    found = []
    for body in survey.bodies:
        squares = np.zeros(len(body.points))
        for member in body.blending:
            squares[member.points] = errors[member.mesh].squares[member.vertices]
        pairs, shares = body.pairs(survey.depths, squares)
        for (a, b), share in zip(pairs.tolist(), shares, strict=True):
            relation = body.relation(a, b)
            found.append(
                (
                    share,
                    body.nodes[[a, b]],
                    quat.from_matrix(relation[:3, :3], on_invalid="identity"),
                )
            )
    found.sort(key=lambda entry: -entry[0])
    _, nodes, binds = zip(*found[:_MOST_DRIVERS], strict=True)
    return np.array(nodes), np.array(binds)


def _parts(survey: Survey, fixed: Character, worlds: Floats, step: int) -> Iterator[_Part]:
    """Every `step`th point of each body, a few at a time. Each is read from one of its vertices."""
    size = max(_POINT_POSES_AT_ONCE // len(worlds), 16)
    for index, body in enumerate(survey.bodies):
        matrices, waiting = body.matrices(worlds), np.arange(len(body.points)) % step == 0
        for member in body.members:
            mesh = fixed.meshes[member.mesh]
            points, first = np.unique(member.points, return_index=True)
            vertices, points = member.vertices[first[waiting[points]]], points[waiting[points]]
            waiting[points] = False
            played = worlds[:, mesh.joint_nodes] @ (
                mesh.inverse_bind @ np.linalg.inv(member.to_body)
            )
            for start in range(0, len(points), size):
                own, chosen = points[start : start + size], vertices[start : start + size]
                weights = np.zeros((len(own), played.shape[1]))
                slots = mesh.skin.joints[chosen].clip(0, played.shape[1] - 1)
                np.add.at(weights, (np.arange(len(own))[:, None], slots), mesh.skin.weights[chosen])
                weights /= weights.sum(axis=1, keepdims=True)
                blended = (weights @ played[:, :, :3].reshape(len(worlds), -1, 12)).reshape(
                    len(worlds), -1, 3, 4
                )
                linear = blended[..., :3]
                posed = np.einsum("pvab,vb->pva", linear, body.points[own]) + blended[..., 3]
                missing = survey.point_targets(index, own, matrices) - posed
                turned = np.einsum("pvab,pva->pvb", linear, missing)
                growth = np.einsum("pvab,pvab->v", linear, linear) / (3 * len(worlds))
                yield _Part(index, own, linear, turned, growth)


def _in_bind_pose(survey: Survey, part: _Part) -> Floats:
    """(poses, 3 points): the error at the size of the bind pose, counted for each vertex."""
    copies = survey.bodies[part.body].copies[part.points]
    share = np.sqrt(copies) / np.maximum(np.sqrt(part.growth), 1e-300)
    shapes: Floats = (part.turned * share[:, None]).astype(np.float32)
    return shapes.reshape(len(shapes), -1)


def _offsets(part: _Part, curves: Floats, scales: Floats) -> Floats:
    """(correctives, points, 3) by damped least squares. `curves` include the poses' `scales`."""
    poses, count = curves.shape
    metric = (part.linear.mT @ part.linear).reshape(poses, -1)
    pairs = (curves[:, :, None] * curves[:, None, :]).reshape(poses, -1)
    normal = (
        (metric.T @ pairs)
        .reshape(-1, 3, 3, count, count)
        .transpose(0, 3, 1, 4, 2)
        .reshape(-1, 3 * count, 3 * count)
    )
    damping = np.kron(curves.T @ curves + 1e-12 * np.eye(count), np.eye(3))
    normal += (_DAMPING * part.growth + 1e-30)[:, None, None] * damping
    turned = part.turned.reshape(poses, -1)
    right = (
        ((curves * scales).T @ turned)
        .reshape(count, -1, 3)
        .swapaxes(0, 1)
        .reshape(-1, 3 * count, 1)
    )
    return np.linalg.solve(normal, right).reshape(-1, count, 3).swapaxes(0, 1)


def _with_targets(mesh: Mesh, first: int, offsets: Floats, member: Member | None) -> Mesh:
    """Every primitive of a node needs the same number of targets, so some get empty ones."""
    skin, count = mesh.skin, len(offsets)
    old = skin.morphs or MorphTargets(np.zeros((first, len(skin), 3), skin.dtype))
    added = np.zeros((count, len(skin), 3), skin.dtype)
    if member:
        added[:, member.vertices] = (
            offsets[:, member.points] @ np.linalg.inv(member.to_body[:3, :3]).T
        )
    names = [*old.names, *(f"target_{k}" for k in range(len(old.names), first))][:first]
    normals, tangents = (
        None if part is None else np.concatenate([part, 0 * added])
        for part in (old.normals, old.tangents)
    )
    names += [f"corrective_{k + 1}" for k in range(count)]
    morphs = MorphTargets(np.concatenate([old.positions, added]), normals, tangents, names)
    return mesh.replace(
        skin=Skin(
            skin.positions, skin.joints, skin.weights, skin.normals, skin.tangents, morphs=morphs
        ),
        morph_weights=np.pad(mesh.morph_weights, (0, first + count - skin.morph_count)),
        original_weights=mesh.original_weights,
    )
