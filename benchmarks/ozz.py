"""ozz-animation as a peer, if OZZ_LIBRARY names a shared library with these C functions:

int ozz_skin_all(int count, int64_t *jobs)
    A SkinningJob for each row of 8: the numbers of vertices, influences and joints, then the
    addresses of the matrices, uint16 indices, weights, positions and output. Matrices are
    column-major; each vertex's last weight is left out.
void *ozz_prepare(int nodes, int *parents, int count, float *keys, float duration, int *order)
    Builds a skeleton and an animation, and fills `order` with the node of each ozz joint.
    A key is 7 floats: node, part (translation, rotation, scale), time, value (w first).
int ozz_play(void *prepared, int poses, float *ratios, float *out)
    A SamplingJob and a LocalToModelJob for each ratio, with one sampling context.
int ozz_blend(int poses, int groups, int layers, float *weights, float *locals, float *out)
    A BlendingJob for each pose, with a threshold near zero. `locals` is (layers, poses, groups) of
    SoaTransform.

Any `{bits}` in the name stands for the vector width of the run, so that each has a build to match.
"""

import ctypes
import os
from itertools import cycle

import numpy as np

from benchmarks import widths
from versors.arrays import aligned_copy

_PATH = os.environ.get("OZZ_LIBRARY", "").replace("{bits}", str(widths.current()))
LIBRARY = ctypes.CDLL(_PATH) if _PATH else None
PARTS = ("translation", "rotation", "scale")


def _pointers(*arrays):
    return [array.ctypes.data_as(ctypes.c_void_p) for array in arrays]


def skinner(parts, instances):
    """`parts` are skins, each with its matrices in all the poses. Each call takes the next
    `instances` poses. It is one call from Python, so that ozz pays for no more than we do."""
    jobs, kept, results = [], [], []
    for skin, matrices in parts:
        poses = matrices.reshape(-1, instances, *matrices.shape[-3:])
        tables = aligned_copy(poses.swapaxes(3, 4).astype(np.float32))
        order = np.argsort(-skin.weights, axis=1)
        joints, weights = (np.take_along_axis(a, order, 1) for a in (skin.joints, skin.weights))
        weights = weights / weights.sum(1, keepdims=True)
        counts = (weights > 0).sum(1)
        for count in np.unique(counts).tolist():  # a job for each, as ozz intends
            part = counts == count
            shares = weights[part, : count - 1].astype(np.float32)
            given = joints[part, :count].astype(np.uint16), shares, skin.positions[part]
            out = np.empty((instances, part.sum(), 3), np.float32)
            job = np.empty((len(poses), instances, 8), np.int64)
            job[..., :3], job[..., 4:7] = (
                (part.sum(), count, poses.shape[2]),
                [array.ctypes.data for array in given],
            )
            job[..., 3] = [[table.ctypes.data for table in call] for call in tables]
            job[..., 7] = [each.ctypes.data for each in out]
            jobs.append(job)
            kept.append((tables, given))
            results.append((out, skin.deform(poses[0], "lbs").positions[:, part]))
    rows = np.stack(jobs, axis=2)
    calls, count, skin_all = cycle(_pointers(*rows)), instances * len(jobs), LIBRARY.ozz_skin_all

    def run(_memory=(kept, results)):
        assert skin_all(count, next(calls))

    run()
    for out, expected in results:
        np.testing.assert_allclose(out, expected, atol=1e-4 * abs(expected).max())
    return run


def player(character, clip, times):
    """A constant channel gets one key, as ozz's own optimiser would leave it."""
    skeleton, keys = character.skeleton, []
    driven = {(channel.node, channel.path): channel for channel in clip.channels}
    rest = skeleton.translations, skeleton.rotations, skeleton.scales
    for node in range(len(skeleton)):
        for part, path in enumerate(PARTS):
            channel = driven.get((node, path))
            values = channel.values if channel else rest[part][node : node + 1]
            moves = (values != values[0]).any()
            for time, value in zip(
                channel.times - clip.start if moves else [0], values, strict=False
            ):
                keys.append([node, part, min(time, clip.duration), *value, 0][:7])
    order = np.empty(len(skeleton), np.int32)
    parents, table, joints = _pointers(
        skeleton.parents.astype(np.int32), np.array(keys, np.float32), order
    )
    LIBRARY.ozz_prepare.restype = ctypes.c_void_p
    prepared = LIBRARY.ozz_prepare(
        len(order), parents, len(keys), table, ctypes.c_float(clip.duration), joints
    )
    assert prepared
    out = aligned_copy(np.empty((len(times), len(order), 4, 4), np.float32))
    ratios = ((times - clip.start) / clip.duration).astype(np.float32)
    arguments = ctypes.c_void_p(prepared), len(times), *_pointers(ratios, out)

    def run():
        assert LIBRARY.ozz_play(*arguments)

    run()
    expected = character.pose(clip, times).world[:, order]
    np.testing.assert_allclose(
        out.swapaxes(2, 3), expected, atol=0.1
    )  # ozz has nlerp and half floats
    return run


def blender(poses, weights, expected):
    """The poses are first put in ozz's own layout, four joints to a group."""

    def grouped(pose):
        rotations = np.roll(pose.rotations, -1, axis=-1)
        rows = np.concatenate([pose.translations, rotations, pose.scales], axis=-1)
        rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4), (0, 0)), "edge")
        return rows.reshape(len(rows), -1, 4, 10).swapaxes(2, 3).astype(np.float32)

    layers = aligned_copy(np.array([grouped(pose) for pose in poses]))
    out = aligned_copy(layers[0])
    arguments = *out.shape[:2], len(poses), *_pointers(np.array(weights, np.float32), layers, out)

    def run():
        assert LIBRARY.ozz_blend(*arguments)

    run()
    np.testing.assert_allclose(out[:, :, :3], grouped(expected)[:, :, :3], atol=1e-5)
    return run
