"""The helpers that node constraints can make, and how they move.

A constraint only turns a node, by a part of another's turn. But the node may stand anywhere, its
axes may be tilted, and it may hang on another such node. A pivot away from the joint, or two
pivots in a row, adds the outward shift that linear blending lacks.
"""

from typing import Literal, NamedTuple

import numpy as np

from versors import quat
from versors.arrays import Floats
from versors.doctor.vrm.sites import Site, to_parent
from versors.rig.skeleton import Skeleton

Kind = Literal["roll", "rotation"]

FRACTION, PIVOT, TILT = 0, slice(1, 4), slice(4, 7)
"""The parts of a link's settings. The last two are in a site's coordinates; a tilt is a rotation
vector, which turns the axis of the link's motion away from that of the joint's."""

ROLL_AXIS = (1.0, 0.0, 0.0)


class Linkage(NamedTuple):
    """Constrained nodes, each a child of the one before. The last is the joint of the skin."""

    kind: Kind
    on_source: bool  # whether the first hangs on the joint, or on its parent
    settings: Floats  # (..., links, 7)


class Link(NamedTuple):
    translation: Floats  # at rest, in the frame of the node that it hangs on
    rotation: Floats
    fraction: float


def first_guesses(site: Site) -> list[Linkage]:
    """For each form of linkage, settings (guesses, links, 7) to search from."""

    def link(fraction: float, along: float = 0, tilt: Floats | None = None) -> list[float]:
        return [fraction, along, 0, 0, *(np.zeros(3) if tilt is None else tilt)]

    single = np.array([[link(f, x)] for f in (0.25, 0.5, 0.75) for x in (-0.2, 0, 0.2)])
    double = [[link(f, x), link(f, -x)] for f in (0.15, 0.25, 0.35) for x in (-2, -1, 1, 2)]
    guesses = [
        Linkage("rotation", False, single),
        Linkage("roll", False, np.array([[link(f)] for f in (0.25, 0.5, 0.75, 1)])),
        Linkage("rotation", False, np.array(double)),
    ]
    if len(site.hosts) > 1:
        # No constraint turns backward, but half a turn of its axes reverses two of them.
        flips = np.pi * np.eye(3)
        back = [[link(f, x, t)] for f in (0.25, 0.5, 0.75) for x in (0, 0.3) for t in flips]
        guesses.append(Linkage("rotation", True, np.array(back)))
    return guesses


def skinning_matrices(linkage: Linkage, site: Site) -> Floats:
    """(..., poses, 3, 4) for the training's poses."""
    worlds = _worlds(linkage, site)
    unbind = np.linalg.inv(worlds[..., -1, :, :])
    rows = worlds[..., :-1, :3, :]
    return np.asarray(rows.reshape(*rows.shape[:-3], -1, 4) @ unbind).reshape(rows.shape)


def as_links(linkage: Linkage, site: Site, skeleton: Skeleton) -> tuple[list[Link], Floats]:
    """The nodes of one linkage, and the inverse bind matrix of the last."""
    placed = to_parent(skeleton, site.source, site.axes, site.unit)
    rest = quat.to_matrix(quat.normalize(skeleton.rotations[site.source]))
    above, links = np.eye(4), []
    if linkage.on_source:
        above[:3, :3], above[:3, 3] = rest, placed[:3, 3]
    for settings in linkage.settings:
        tilted = site.axes @ quat.to_matrix(quat.from_rotvec(settings[TILT]))
        own = np.eye(4)
        own[:3, 3] = placed[:3] @ [*settings[PIVOT], 1]
        if linkage.kind == "roll":
            own[:3, :3] = quat.to_matrix(quat.shortest_arc(ROLL_AXIS, tilted @ ROLL_AXIS))
        else:
            own[:3, :3] = tilted @ site.axes.T @ rest
        local, above = np.linalg.solve(above, own), own
        links.append(Link(local[:3, 3], quat.from_matrix(local[:3, :3]), float(settings[FRACTION])))
    return links, np.linalg.inv(_worlds(linkage, site)[-1] @ np.linalg.solve(placed, above))


def _worlds(linkage: Linkage, site: Site) -> Floats:
    """(..., poses, 4, 4) from the site's coordinates to the world, carried by the last link."""
    worlds: Floats = site.hosts[int(linkage.on_source)]
    for settings in np.moveaxis(linkage.settings, -2, 0):
        tilts = quat.to_matrix(quat.from_rotvec(settings[..., TILT]))
        if linkage.kind == "roll":
            axis = (tilts @ ROLL_AXIS)[..., None, :]
            turns = axis * 2 * np.arctan2(site.turns[:, 1:] @ axis.mT, site.turns[:, :1])
        else:
            turns = quat.to_rotvec(site.turns) @ tilts.mT
        turned = quat.to_matrix(quat.from_rotvec(turns * settings[..., FRACTION, None, None]))
        pivot = settings[..., None, PIVOT]
        motion = np.zeros((*turned.shape[:-2], 4, 4))
        motion[..., :3, :3], motion[..., 3, 3] = turned, 1
        motion[..., :3, 3] = pivot - np.einsum("...ij,...j->...i", turned, pivot)
        worlds = worlds @ motion
    return worlds
