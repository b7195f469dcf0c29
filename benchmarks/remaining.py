"""The public functions that no other suite times, at a tiny, a usual and ten times the usual size.

Times are for each element, so they should not rise with the size.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import quaternion as npq
from pytransform3d import trajectories as pt
from scipy.spatial.transform import RigidTransform, Rotation

import versors
from benchmarks.large_inputs import lengthened
from benchmarks.rotations import NPQ, PT, SCIPY
from benchmarks.timing import DATA, HUMANOIDS, race, row
from versors import dualquat, motion, quat, realtime

ZYX = {"sequence": "zyx", "intrinsic": True}


def _arrays(rng, count):
    """Our call, then perhaps a peer and its call."""
    a, b, c, d = quat.random((4, count), seed=rng)
    (u, v), t = rng.normal(size=(2, count, 3)), rng.random(count)
    times, path = np.cumsum(t + 0.1), quat.integrate(a[0], 0.1 * u[1:], 1)
    sa, sb, (na, nb, npath) = (
        quat.to_scipy(a),
        quat.to_scipy(b),
        map(npq.as_quat_array, (a, b, path)),
    )
    da, db = (dualquat.from_rotation_translation(q, v) for q in (a, b))
    ra, matrices, angles = dualquat.to_scipy(da), dualquat.to_matrix(da), quat.to_euler(path, **ZYX)
    rb, packed = dualquat.to_scipy(db), realtime.pack(a, 48)
    on = partial
    yield on(quat.angle, a), SCIPY, sa.magnitude
    yield on(quat.canonical, a), SCIPY, on(sa.as_quat, canonical=True)
    yield on(quat.relative, a, b), NPQ, lambda: np.conjugate(na) * nb
    yield on(quat.dot, a, b), "NumPy", on(np.vecdot, a, b)
    yield on(quat.power, a, t), NPQ, on(np.power, na, t)
    yield on(quat.from_mrp, u), SCIPY, on(Rotation.from_mrp, u)
    yield on(quat.to_mrp, a), SCIPY, sa.as_mrp
    yield on(quat.from_xyzw, a), "NumPy", on(np.roll, a, 1, -1)
    yield on(quat.to_xyzw, a), "NumPy", on(np.roll, a, -1, -1)
    yield on(quat.mean, a), SCIPY, sa.mean
    yield on(quat.best_fit, u, v), SCIPY, on(Rotation.align_vectors, v, u)
    yield on(quat.random, count, seed=rng), SCIPY, on(Rotation.random, count, rng=rng)
    yield on(quat.make_continuous, a), NPQ, on(npq.unflip_rotors, na, 0)
    yield on(quat.squad, a, b, c, d, t), NPQ, on(np.squad_vectorized, t, na, nb, na, nb)
    yield (
        on(quat.unwrap_euler, angles, **ZYX),
        "NumPy's plain unwrap",
        on(np.unwrap, angles, axis=0),
    )
    yield (
        on(quat.angular_velocity, path, times),
        NPQ,
        lambda: (
            npq.as_rotation_vector(np.conjugate(npath[:-1]) * npath[1:]) / np.diff(times)[:, None]
        ),
    )
    yield (
        on(quat.integrate, a[0], u[1:], times),
        NPQ,
        lambda: np.multiply.accumulate(npq.from_rotation_vector(u[1:] * np.diff(times)[:, None])),
    )
    yield on(dualquat.multiply, da, db), PT, on(pt.batch_concatenate_dual_quaternions, da, db)
    yield on(dualquat.inverse, da), SCIPY, ra.inv
    yield on(dualquat.conjugate, da), PT, on(pt.batch_dq_q_conj, da)
    yield on(dualquat.combined_conjugate, da), PT, on(pt.batch_dq_conj, da)
    yield on(dualquat.from_matrix, matrices), PT, on(pt.dual_quaternions_from_transforms, matrices)
    yield on(dualquat.to_matrix, da), PT, on(pt.transforms_from_dual_quaternions, da)
    yield on(dualquat.transform, da, u), SCIPY, on(ra.apply, u)
    yield on(dualquat.to_screw, da), PT, on(pt.screw_parameters_from_dual_quaternions, da)
    yield on(dualquat.log, da), SCIPY, ra.as_exp_coords
    yield on(dualquat.exp, da), SCIPY, on(RigidTransform.from_exp_coords, np.hstack([u, v]))
    yield on(dualquat.power, da, 0.3), SCIPY, on(ra.__pow__, 0.3)
    yield (
        on(dualquat.from_rotation_translation, a, v),
        SCIPY,
        on(RigidTransform.from_components, v, sb),
    )
    yield on(dualquat.to_rotation_translation, da), SCIPY, rb.as_components
    for function, *arguments in (
        *((f, count) for f in (quat.identity, dualquat.identity)),
        *((f, a) for f in (quat.to_axis_angle, quat.to_6d, quat.to_scipy)),
        *((f, t) for f in (quat.nlerp_error, quat.nlerp_max_angle)),
        *((f, u, v) for f in (quat.shortest_arc, quat.look_at)),
        *((f, a, b, t) for f in (quat.nlerp, quat.slerp_derivative, quat.slerp_vectors)),
        *((f, da) for f in (dualquat.dual_conjugate, dualquat.normalize, dualquat.to_scipy)),
        (quat.from_scipy, sa),
        (quat.from_axis_angle, u, t),
        (quat.swing_twist, a, u),
        (dualquat.from_scipy, ra),
        (dualquat.from_screw, u, v, t, t),
        (dualquat.transform_directions, da, u),
        (dualquat.blend, np.stack([da, db], axis=1)),
        (versors.ease, t),
        (realtime.apply_delta, a, b),
        (realtime.pack, a, 48),
        (realtime.unpack, packed, 48),
    ):
        yield (on(function, *arguments),)
    yield (on(quat.gimbal_margin, a, **ZYX),)

    dirty = versors.Recording(
        np.arange(count) / 100, np.where(t[:, None] < 0.02, np.nan, path), u.cumsum(0)
    )
    whole = motion.fill_gaps(dirty)
    for step in (motion.merge_repeats, motion.align_signs, motion.find_spikes, motion.fill_gaps):
        yield (on(step, dirty),)
    for step, setting in ((motion.smooth, 5), (motion.resample, 30), (motion.reduce_keys, 0.2)):
        yield (on(step, whole, setting),)
    yield (on(motion.to_character, whole),)


def _clips(path, humanoid, out):
    actor = versors.load(path)
    skeleton, clip = actor.skeleton, actor.clips[0]
    times = clip.channels[0].times
    pose, on = actor.pose(clip, times), partial
    goal = pose.world[:, skeleton.index("LeftFoot"), :3, 3] + [0, 10, 5]
    for call in (
        on(motion.add_layer, pose, pose, actor.pose(), mask=motion.mask(skeleton, "Spine")),
        on(motion.to_clip, pose, times),
        on(motion.two_bone_ik, pose, "LeftUpLeg", "LeftLeg", "LeftFoot", goal),
        on(motion.aim_ik, pose, "Head", goal, (0, 0, 1)),
        on(motion.chain_ik, pose, "LeftUpLeg", "LeftFoot", goal),
        on(motion.crossfade, skeleton, clip, clip),
        on(motion.loop, skeleton, clip),
        on(motion.extract_root_motion, skeleton, clip),
        on(motion.in_place, skeleton, clip),
        on(motion.mirror, skeleton, clip),
        on(motion.drop_t_pose, skeleton, clip),
        on(motion.trim, clip, clip.start + 0.1, clip.end - 0.1),
        on(motion.retarget, skeleton, clip, humanoid.skeleton),
        on(motion.reduce_clip, skeleton, clip, 0.2),
        on(motion.clean_character, actor, smooth=6),
        on(motion.record, actor, 0),
        on(versors.clean, path, out / "a.bvh"),
        on(versors.convert, path, out / "a.glb"),
    ):
        yield row(f"{_name(call)}, {len(times):,} frames", *race(call, rounds=3), per=len(times))


def _singles(humanoid, out):
    simulation, on = realtime.Simulation(quat.random(100, seed=0), 1 / 60, record=True), partial
    simulation.step(600)
    log, skeleton = simulation.log(), humanoid.skeleton
    yield on(versors.load, HUMANOIDS["Universal"])
    yield on(humanoid.save, out / "a.glb")
    readings = np.tile([0, 0, 0.1, 0, 0, 9.81], (20_000, 1))
    np.savetxt(out / "imu.csv", readings, "%g", ",", header="gx,gy,gz,ax,ay,az", comments="")
    yield on(versors.estimate_attitude, out / "imu.csv", out / "a.csv", rate=200)
    yield on(versors.describe, humanoid)
    yield on(versors.view, humanoid)
    yield on(versors.fix, versors.load(DATA / "gltf/Fox.glb"))
    yield on(versors.add_helper_keys, humanoid, versors.fix(humanoid).character)
    yield on(versors.change_frames, HUMANOIDS["Universal"], out / "a.glb", world=("y-up", "z-up"))
    yield on(versors.bake, humanoid, out / "a.npz", 0)
    yield on(motion.mask, skeleton, 5)
    yield on(motion.match_joints, skeleton, skeleton)
    yield on(realtime.replay, log)
    yield on(realtime.first_divergence, log, log)
    yield on(realtime.verify_slerp, quat.slerp)
    yield on(realtime.packing_error, 48)
    track = versors.RotationTrack(np.arange(10), quat.random(10, seed=0), "squad")
    yield on(versors.Move, track, max_angular_speed=1, max_angular_acceleration=1)


def _name(call):
    module = call.func.__module__.split(".")[1]
    return f"{module}." * (module in ("quat", "dualquat")) + call.func.__qualname__


def rows():
    rng = np.random.default_rng(9)
    for count in (100, 20_000, 200_000):
        for ours, *peer in _arrays(rng, count):
            seconds, *theirs = race(ours, *peer[1:], rounds=3, batch_seconds=0.005)
            yield row(f"{_name(ours)}, {count:,}", seconds, *peer[:1], *theirs, per=count)
    humanoid = versors.load(HUMANOIDS["Universal"])
    with tempfile.TemporaryDirectory() as name:
        for repeats in (1, 20, 200):
            path = lengthened(DATA / "bvh/toolbox_walk01.bvh", Path(name, "in.bvh"), repeats)
            yield from _clips(path, humanoid, Path(name))
        for call in _singles(humanoid, Path(name)):
            yield row(_name(call), *race(call, rounds=3))
