"""Which way a humanoid stands and faces, and where its floor is, from the places of its joints."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from versors import quat
from versors.arrays import Floats
from versors.rig.roles import Role

AXES = np.concatenate([np.eye(3), -np.eye(3)])

_NEAR_FLOOR = 0.3  # of a leg's length


class Humanoid(NamedTuple):
    """The left and right thigh, shin and foot, and the top of the trunk."""

    legs: list[list[int]]
    top: int

    @staticmethod
    def of(known: Mapping[Role, int]) -> Humanoid | None:
        wanted = [[(side, part, 0) for part in ("thigh", "shin", "foot")] for side in "lr"]
        tops = [
            known[role] for part in ("neck", "head", "spine") if (role := ("", part, 0)) in known
        ]
        if not tops or not all(role in known for leg in wanted for role in leg):
            return None
        return Humanoid([[known[role] for role in leg] for leg in wanted], tops[0])

    def leg_length(self, places: Floats) -> float:
        return float(np.linalg.norm(np.diff(places[self.legs], axis=1), axis=-1).sum() / 2)

    def ankles(self, places: Floats, up: Floats) -> Floats:
        """(..., 2) their heights."""
        return places[..., [foot for *_, foot in self.legs], :] @ up

    def stands(self, places: Floats, up: Floats) -> bool:
        thighs, _, feet = places[self.legs].mean(axis=0)
        trunk = places[self.top] - thighs
        tall = (thighs - feet) @ up > 0.75 * self.leg_length(places)
        return bool(tall and trunk @ up > 0.75 * np.linalg.norm(trunk))

    def up(self, places: Floats) -> Floats:
        return _nearest_axis(places[self.top] - places[self.legs][:, 2].mean(axis=0))

    def facing(self, places: Floats, *, on_axes: bool) -> Floats:
        """The turn from a body that stands along y with its left on x."""
        up, (left, right) = self.up(places), places[self.legs][:, 0]
        across = left - right - (left - right) @ up * up
        axis = _nearest_axis(across)
        near = on_axes or across @ axis > 0.99 * np.linalg.norm(across)
        return quat.look_at(axis if near else across, up, local_forward=(1, 0, 0))

    def up_in_clip(self, rest: Floats, first: Floats) -> Floats:
        """A clip may stand its skeleton up along y or z, whatever the rest pose's axis."""
        usual, leg = self.up(rest), self.leg_length(rest)
        hips = first[self.legs][:, 0].mean(axis=0) @ usual / leg
        # A body that lies on the rest pose's floor also looks as if it stood along another axis.
        if not (0.05 < hips < 0.4 and self.ankles(rest, usual).mean() > 0):
            for up in AXES[1:3]:
                if (
                    self.stands(first, up)
                    and abs(self.ankles(first, up).mean()) < _NEAR_FLOOR * leg
                ):
                    return up  # type: ignore[no-any-return]
        return usual

    def clearance(self, rest: Floats, clip: Floats, up: Floats) -> Floats:
        """(frames, 2) how far each ankle is above its height when the foot is on the floor."""
        ankles, standing = self.ankles(clip, up), self.ankles(rest, self.up(rest)).mean()
        lowest, near = np.quantile(ankles.min(axis=1), 0.05), _NEAR_FLOOR * self.leg_length(rest)
        rest_tells = 0 <= standing < near or abs(lowest - standing) < near <= abs(lowest)
        return ankles - (standing if rest_tells else lowest)  # type: ignore[no-any-return]


def _nearest_axis(v: Floats) -> Floats:
    return AXES[np.argmax(AXES @ v)]  # type: ignore[no-any-return]
