"""The poses that a character is judged on, and how far it is from its target in them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from versors import checks, quat
from versors.arrays import Floats, Integers
from versors.doctor.body import find_bodies
from versors.doctor.limbs import Limbs
from versors.engine.kinds import VECTOR
from versors.engine.rowwise import Rowwise
from versors.formulas import vector
from versors.rig.bones import bone_tips, twist_axes
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip
from versors.rig.helper_names import Look
from versors.rig.pose import Pose
from versors.skinning.skin import Skin

Progress = Callable[[float], None]

DEFAULT_TOLERANCE = 0.001
FPS = 30
MOST_FRAMES_A_CLIP = 20_000
SWEEP_TWIST, SWEEP_BEND = np.radians(90), np.radians(60)

_SWEEP_TURNS = 128  # with more joints than this, several move at once
_BATCH_VERTICES = 2**18
_distance = Rowwise(vector.distance, (), a=VECTOR, b=VECTOR)


@dataclass
class Errors:
    """For each vertex of one mesh: its largest error, the frame of that, and its sum of squares."""

    worst: Floats
    frame: Integers
    squares: Floats


class Survey:
    """An unfixed character's frames: 30 a second of each clip, numbered through all the clips."""

    def __init__(self, original: Character, look: Look = "dqs") -> None:
        self.original, self.look = original, look
        self.bodies = find_bodies(original)
        self.depths = original.skeleton.depths()
        self.meshes = [
            k for k, mesh in enumerate(original.meshes) if mesh.is_skinned and len(mesh.skin)
        ]
        self.swept = not any(clip.moves_nodes for clip in original.clips)
        self.clips = original.clips + ((self._sweep(),) if self.swept and self.bodies else ())
        times = [_frame_times(clip) for clip in original.clips]
        if len(self.clips) > len(times):
            times.append(np.arange(1.0, max(self.clips[-1].end, 2)))
        self.times: Floats = np.concatenate([[], *times])
        self.clip_of: Integers = np.repeat(np.arange(len(times)), [len(part) for part in times])

    @cached_property
    def size(self) -> float:
        """The diagonal of the box around the meshes, or else the nodes, at rest."""
        rest = self.original.pose()
        parts = [
            mesh.deform(rest, "lbs", normals=False, tangents=False).positions
            for mesh in self.original.meshes
        ]
        points = np.concatenate(parts or [rest.world[:, :3, 3]])
        return (float(np.linalg.norm(np.ptp(points, axis=0))) if len(points) else 0) or 1.0

    @cached_property
    def limbs(self) -> list[Limbs]:
        tips = bone_tips(self.original)
        return [Limbs(body, tips) for body in self.bodies]

    def batches(self, frames: Integers | None = None) -> Iterator[tuple[int, Integers]]:
        """A clip and some of its frames at a time, few enough to skin in little memory."""
        frames = np.arange(len(self.times)) if frames is None else frames
        largest = max(
            [len(self.original.skeleton) * 4, *(len(mesh.skin) for mesh in self.original.meshes)]
        )
        size = max(_BATCH_VERTICES // max(largest, 1), 4)
        for run in np.split(frames, np.flatnonzero(np.diff(self.clip_of[frames])) + 1):
            for start in range(0, len(run), size):
                yield int(self.clip_of[run[0]]), run[start : start + size]

    def pose(self, character: Character, clip: int, frames: Integers | int) -> Pose:
        """Of the original, or of a fixed character that came from it."""
        played = character.clips[clip] if clip < len(character.clips) else self.clips[clip]
        return character.pose(played, self.times[frames])

    def worlds(self, frames: Integers) -> Floats:
        return np.concatenate(
            [self.pose(self.original, *batch).world for batch in self.batches(frames)]
        )

    def target(self, mesh: int, pose: Pose) -> Floats:
        """Where the vertices of an original mesh should be."""
        positions = self.original.meshes[mesh].deform(pose, normals=False, tangents=False).positions
        if self.look == "natural":
            for body, limbs in zip(self.bodies, self.limbs, strict=True):
                for member in (member for member in body.members if member.mesh == mesh):
                    blending = positions[..., member.vertices, :]
                    bulge = limbs.bulge(body.matrices(pose.world), blending, member.points)
                    positions[..., member.vertices, :] = blending - bulge
        return positions

    def point_targets(self, index: int, points: Integers, matrices: Floats) -> Floats:
        """Where some points of a body should be, given its joints' `matrices`."""
        body = self.bodies[index]
        skin = Skin(body.points[points], body.joints[points], body.weights[points])
        targets = skin.deform(matrices).positions
        if self.look == "natural":
            targets -= self.limbs[index].bulge(matrices, targets, points)
        return targets

    def measure(
        self,
        played: Character,
        progress: Progress,
        visit: Callable[[Integers, Pose], None] | None = None,
    ) -> dict[int, Errors]:
        """By mesh, the distances from `played`, under linear blending, to the target."""
        sizes = {k: len(played.meshes[k].skin) for k in self.meshes}
        found = {
            k: Errors(np.zeros(n), np.zeros(n, np.int64), np.zeros(n)) for k, n in sizes.items()
        }
        for clip, frames in self.batches() if self.meshes else ():
            pose = self.pose(self.original, clip, frames)
            shown = pose if played is self.original else self.pose(played, clip, frames)
            for k, errors in found.items():
                linear = played.meshes[k].deform(shown, "lbs", normals=False, tangents=False)
                distances = _distance("raise", linear.positions, self.target(k, pose))
                errors.squares += np.einsum("pv,pv->v", distances, distances)
                worse = np.flatnonzero((worst := distances.max(axis=0)) > errors.worst)
                errors.worst[worse] = worst[worse]
                errors.frame[worse] = frames[distances[:, worse].argmax(axis=0)]
            if visit:
                visit(frames, pose)
            progress((frames[-1] + 1) / len(self.times))
        return found

    def _sweep(self) -> Clip:
        """Each joint that blends, in turn: twisted two ways and bent four, a second each."""
        skeleton, axes = self.original.skeleton, twist_axes(self.original)
        blending = {
            n for body in self.bodies for n in body.nodes[body.pairs(self.depths)[0][:, 1]].tolist()
        }
        # A constrained bone cannot be turned, except by turning what it follows.
        constraints = self.original.constraints
        leaders = {
            int(skeleton.parents[c.source]) if c.kind == "aim" else c.source for c in constraints
        }
        nodes = sorted((blending | leaders) - {-1, *(c.node for c in constraints)})
        channels = []
        for k, node in enumerate(nodes):
            frame = quat.to_matrix(quat.shortest_arc([1, 0, 0], axes[node])).T
            turns = frame * np.array([[SWEEP_TWIST], [SWEEP_BEND], [SWEEP_BEND]])
            steps = np.concatenate([np.zeros((1, 3)), turns, -turns, np.zeros((1, 3))])
            keys = quat.multiply(skeleton.rotations[node], quat.from_rotvec(steps))
            channels.append(
                Channel(
                    node, "rotation", 6 * (k % _SWEEP_TURNS) + np.arange(8), quat.normalize(keys)
                )
            )
        return self.original.clip(Clip(channels, "sweep"))


def as_fraction(value: float, name: str) -> float:
    given = checks.finite_floats(value, name, ())
    checks.require((given >= 0) & (given < 1), given, name, "a fraction of the character's size")
    return float(given)


def _frame_times(clip: Clip) -> Floats:
    """A millisecond off the frames, since keys of exactly half a turn have no one right side."""
    count = min(int(clip.duration * FPS + 1e-3) + 1, MOST_FRAMES_A_CLIP)
    step = max(1 / FPS, clip.duration / (MOST_FRAMES_A_CLIP - 1))
    return np.maximum(
        np.minimum(clip.start + 1e-3 + step * np.arange(count), clip.end - 1e-3), clip.start
    )
