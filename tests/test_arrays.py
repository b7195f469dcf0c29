"""The conventions that every array function keeps: broadcasting, types, layouts and bad rows."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import z

import versors
from versors import InvalidInputError, InvalidRotationError, dualquat, quat

ROTATION_FUNCTIONS = {
    "to_matrix": quat.to_matrix,
    "to_rotvec": quat.to_rotvec,
    "to_euler": lambda q, **policy: quat.to_euler(q, "zyx", intrinsic=True, **policy),
    "rotate": lambda q, **policy: quat.rotate(q, np.float32([1, 2, 3]), **policy),
    "angle_between": lambda q, **policy: quat.angle_between(np.float32([1, 2, 3, 4]), q, **policy),
    "slerp": lambda q, **policy: quat.slerp(np.float32([1, 2, 3, 4]), q, 0.3, **policy),
    "to_axis_angle": lambda q, **policy: quat.to_axis_angle(q, **policy)[0],
}
EACH = pytest.mark.parametrize("function", ROTATION_FUNCTIONS.values(), ids=ROTATION_FUNCTIONS)


def random_layout(rng, values):
    """The same values in memory that is strided, reversed and transposed at random."""
    order = rng.permutation(values.ndim)
    steps = rng.choice([1, 1, 2, -1], values.ndim)
    memory = np.full([values.shape[k] * abs(steps[k]) for k in order], np.nan, values.dtype)
    view = memory.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]
    view[...] = values
    view.flags.writeable = False
    return view


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_any_shapes_and_strides(rng, dtype):
    for _ in range(150):
        full = rng.choice([1, 2, 3, 9, 17], rng.integers(0, 4))
        shapes = [
            tuple(np.where(rng.random(len(full)) < 0.3, 1, full)[rng.integers(0, 2) :])
            for _ in range(3)
        ]
        q0, q1, m = (
            rng.normal(size=s + item).astype(dtype)
            for s, item in zip(shapes, [(4,), (4,), (3, 3)], strict=True)
        )
        t = rng.random(shapes[2]).astype(dtype)
        leading = np.broadcast_shapes(*shapes)
        packed = [
            np.broadcast_to(a, leading + a.shape[len(s) :]).copy()
            for a, s in zip((q0, q1, t), shapes, strict=True)
        ]
        found = quat.slerp(*(random_layout(rng, a) for a in (q0, q1, t)))
        assert_array_equal(found, quat.slerp(*packed), strict=True)
        assert_array_equal(
            quat.from_matrix(random_layout(rng, m), on_invalid="nan"),
            quat.from_matrix(m, on_invalid="nan"),
        )


def test_threads_and_large_broadcasts(rng):
    q, v = rng.normal(size=(301, 1, 4)), rng.normal(size=(503, 3))
    expected = np.einsum("nij,mj->nmi", quat.to_matrix(q[:, 0]), v)
    versors.set_threads(1)
    alone = quat.rotate(q, v)
    assert_allclose(alone, expected, atol=1e-14)
    versors.set_threads(3)
    tracemalloc.start()
    shared = quat.rotate(q, v)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_array_equal(shared, alone)
    assert peak < 1.05 * shared.nbytes


def test_types():
    single, double = np.float32([1, 0, 0, 1]), np.float64([1, 0, 0, 1])
    assert quat.slerp(single, single, np.linspace(0, 1, 3)).dtype == np.float32
    assert quat.slerp(double, double, np.float32(0.5)).dtype == np.float64
    assert (
        quat.multiply(single, double).dtype
        == quat.multiply(single, [1, 0, 0, 0]).dtype
        == np.float64
    )
    assert dualquat.normalize(np.ones(8, int)).dtype == np.float64
    assert type(quat.norm(single)) is np.float32
    assert quat.to_matrix(np.zeros((2, 0, 4))).shape == (2, 0, 3, 3)
    record = np.zeros(3, [("tag", "u1"), ("q", ">f8", 4)])
    record["q"] = double
    assert_array_equal(quat.conjugate(record["q"]), [[1, 0, 0, -1]] * 3)
    unaligned = np.frombuffer(b"\0" + double.tobytes(), np.float64, offset=1)
    assert_array_equal(quat.conjugate(unaligned), [1, 0, 0, -1])


@EACH
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sign_and_norm_do_not_matter(rng, function, dtype):
    q = np.concatenate([np.eye(4)[1:], quat.random(30, seed=rng)]).astype(dtype)
    assert function(q).dtype == dtype
    for factor in (-1, 2, -1e-5, 1e25):
        assert_allclose(function(factor * q), function(q), atol=300 * np.finfo(dtype).eps)


@EACH
@pytest.mark.parametrize("value", [0, np.nan, np.inf, 1e-15])
def test_policies_for_a_bad_row(function, value):
    q = z(np.arange(10.0) + 1)
    good = function(q)
    q[7] = value
    with pytest.raises(InvalidRotationError, match=r"\[7\] must be a finite quaternion"):
        function(q)
    good[7] = np.nan
    assert_array_equal(function(q, on_invalid="nan"), good)
    good[7] = function(z(0))
    assert_array_equal(function(q, on_invalid="identity"), good)


def test_the_first_bad_index_is_the_arguments_own():
    q = np.ones((5, 1, 4))
    q[[3, 4]] = 0
    with pytest.raises(InvalidRotationError, match=r"q1\[3, 0\]"):
        quat.slerp(z(0), q, np.zeros((2, 5, 3)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: quat.rotate(np.ones(3), np.ones(3)), r"q must have shape \(..., 4\), got \(3,\)"),
        (lambda: quat.rotate(1.0, np.ones(3)), r"q must have shape"),
        (
            lambda: quat.rotate(np.ones((2, 4)), np.ones((3, 3))),
            r"broadcast together, got q \(2,\), v \(3,\)",
        ),
        (lambda: quat.norm(np.ones(4, complex)), "real numbers, got complex128"),
        (lambda: quat.norm("wxyz"), "real numbers"),
        (lambda: quat.norm(None), "real numbers"),
        (lambda: quat.slerp(z(0), z(1), 10**400), "t must"),
        (lambda: quat.normalize(z(0), on_invalid="skip"), "raise, nan, identity, got 'skip'"),
        (lambda: quat.from_rotvec([0, np.nan, 0]), "v must be finite"),
        (lambda: quat.make_continuous(np.ones((3, 4)), axis=-1), "axis must be one of the 1"),
        (lambda: quat.angular_velocity(np.ones((3, 4)), [0, 1]), "expected 3 times, got 2"),
        (lambda: quat.nlerp(z(0), z(1), 1e200), "under 1e18"),
        (lambda: quat.random(2.5), "each size in shape must be a whole number"),
        (lambda: versors.check("Fox.glb"), "character takes a Character, got str"),
        (lambda: quat.from_scipy(z(0)), "expected a SciPy Rotation"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InvalidInputError, match=message):
        call()


def test_a_call_that_keeps_coming_still_notices_other_arguments(rng):
    a, b = quat.random((2, 6), seed=rng)
    expected = quat.slerp(a, b, 0.25)
    for _ in range(100):
        quat.slerp(a, b, 0.5)
    np.testing.assert_array_equal(quat.slerp(a, b, 0.25), expected)
    for x, t in (
        (np.asfortranarray(a), 0.25),
        (a.tolist(), np.float32(0.25)),
        (a.astype(">f8"), [0.25]),
    ):
        np.testing.assert_allclose(quat.slerp(x, b, t), expected, atol=1e-15)
    assert quat.slerp(a[:2], b[:2], 0.25).shape == (2, 4)
    with pytest.raises(versors.InvalidRotationError, match=r"q1\[0\]"):
        quat.slerp(a, 0 * b, 0.25)
    with pytest.raises(versors.InvalidInputError, match="real numbers"):
        quat.slerp(a, b, "t")


def hidden(values, index):
    """The same values twice: masked at `index`, and with NaN there."""
    values = np.array(values)
    gaps = values.astype(values.dtype if values.dtype.kind == "f" else float)
    mask = np.zeros(values.shape, bool)
    gaps[index], mask[index] = np.nan, True
    return np.ma.array(values, mask=mask), gaps


def outcome(function, value):
    try:
        return function(value)
    except InvalidInputError as error:
        return type(error).__name__


TURNS = quat.random(200, seed=1)
UP = np.tile([0, 0, 9.81], (200, 1))
POINT = versors.Skin.rigid([[1.0, 0, 0]])
STREAM = versors.imu.Filter(100, method="madgwick")


def skips(gyr):
    before = STREAM.skipped.gyr
    STREAM.update(gyr, UP[0])
    return STREAM.skipped.gyr - before


MASKABLE = {
    "rotation": (quat.angle, TURNS),
    "policy": (lambda q: quat.angle(q, on_invalid="nan"), TURNS.astype(np.float32)),
    "integers": (lambda v: quat.rotate(TURNS[0], v), np.ones((9, 3), int)),
    "rows": (lambda v: quat.rotate(TURNS[0], list(v)), UP),
    "nested rows": (lambda v: quat.rotate(TURNS[0], [list(v), UP]), UP),
    "mean": (quat.mean, TURNS),
    "dual": (dualquat.from_matrix, np.tile(np.eye(4), (9, 1, 1))),
    "matrices": (lambda m: POINT.deform(m).positions, np.eye(4)[None]),
    "skin": (lambda p: versors.Skin.rigid(p).positions, UP),
    "pose": (lambda t: versors.Skeleton([-1]).pose(t).world, UP[:1]),
    "track": (versors.RotationTrack([0, 1], TURNS[:2]), np.zeros(3)),
    "recording": (lambda q: versors.Recording(np.arange(200), q).rotations, TURNS),
    "gyroscope": (lambda gyr: versors.imu.estimate(gyr, UP, rate=100).rotations, TURNS[:, 1:]),
    "stream": (skips, np.zeros(3)),
    "tick": (lambda rate: versors.realtime.advance(TURNS, rate, 0.1), UP),
}


@pytest.mark.parametrize(("function", "values"), MASKABLE.values(), ids=MASKABLE)
def test_masked_entries_count_as_nan(function, values):
    for _ in range(150 if values.size < 20 else 40):  # so that any shortcut for repeats is ready
        function(values)
    masked, gaps = hidden(values, -1)
    assert_array_equal(outcome(function, masked), outcome(function, gaps))
    assert_array_equal(function(np.ma.array(values)), function(values))
    assert_array_equal(masked.data, values)


def test_masks_where_there_is_no_nan():
    with pytest.raises(InvalidInputError, match=r"parents\[1\] must have a value, got a masked"):
        versors.Skeleton(np.ma.array([-1, 0], mask=[0, 1]))
    with pytest.raises(InvalidInputError, match="got NaT"):
        versors.RotationTrack(np.ma.array(np.array([0, 1], "m8[s]"), mask=[0, 1]), TURNS[:2])
    with pytest.raises(InvalidInputError, match="got MaskedArray"):
        POINT.deform(np.eye(4)[None], out=np.ma.masked_all((1, 3)))
    with pytest.warns(UserWarning, match="masked element to nan"):  # NumPy's own
        assert np.isnan(quat.rotate(TURNS[0], [1.0, np.ma.masked, 0])).all()
    assert np.isnan(quat.slerp(TURNS[0], TURNS[1], np.ma.masked, on_invalid="nan")).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("step", [2, 3, -1, -2])
def test_rows_at_even_steps_give_the_bits_of_a_copy(rng, dtype, step):
    table = rng.normal(size=(3 * 2051, 19)).astype(dtype)[::step]
    for function, size in (quat.multiply, 4), (quat.relative, 4), (dualquat.multiply, 8):
        a, b = table[:, :size], table[:, -size:]
        assert np.array_equal(function(a, b), function(a.copy(), b.copy()))
        assert np.array_equal(function(a, b[0]), function(a.copy(), b[0].copy()))
