"""The fast path for repeated calls, the structs that it reads, and the processor's record."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import run_python

from versors import imu
from versors.engine.cpu import fast_path, objects
from versors.engine.cpu.flow import leave, when
from versors.engine.cpu.kernel import flat_kernel
from versors.engine.cpu.processor import Processor


@flat_kernel
def _scale(x, factor, out):
    with when(factor[0] < 0.0):
        leave(0)
    for k in range(6):
        out[k] = x[k] * factor[0]


def prepared(**options):
    build, example = _scale(np.float64), np.ones((2, 3))
    build.run(example, np.ones(()), np.empty(6))
    inputs, out = [fast_path.Input(example), fast_path.Input(1.0)], fast_path.Output((6,), float)
    return fast_path.prepare(build, (*inputs, out), inputs, [out], **options)


def test_each_call_gives_a_new_result():
    scale, x = prepared(), np.arange(6.0).reshape(2, 3)
    first, second = scale(x, 2.0), scale(x, 3.0)
    assert_array_equal([first, second], [2 * x.ravel(), 3 * x.ravel()])


OTHERS = {
    "shape": np.ones((1, 3)),
    "axes": np.ones((2, 3, 1)),
    "strides": np.ones((3, 2)).T,
    "integers": np.ones((2, 3), np.int64),
    "byte order": np.ones((2, 3), ">f8"),
    "subclass": np.ma.ones((2, 3)),
    "list": [[1.0] * 3] * 2,
    "none": None,
    "float": 1.0,
}


@pytest.mark.parametrize("other", OTHERS.values(), ids=OTHERS)
def test_another_layout_is_declined(other):
    assert prepared(error=ValueError)(other, 1.0) is None


@pytest.mark.parametrize("other", [1, np.float32(1), np.ones(()), "1"], ids=repr)
def test_only_a_float_stands_for_a_float(other):
    assert prepared()(np.ones((2, 3)), other) is None


def test_a_status_gives_none_or_the_error():
    assert prepared()(np.ones((2, 3)), -1.0) is None
    with pytest.raises(ValueError, match="negative"):
        prepared(error=lambda: ValueError("negative"))(np.ones((2, 3)), -1.0)


def test_fast_paths_are_due_on_a_repeat_and_are_not_pickled():
    paths = fast_path.FastPaths()
    assert [paths.is_due(key) for key in "aba"] == [False, False, True]
    paths["a"] = prepared()
    assert not paths.is_due("a")
    assert pickle.loads(pickle.dumps(paths)) == {}


def test_a_stream_keeps_its_times_when_the_fast_path_declines(rng):
    gyr, acc = rng.normal(0, 0.1, (2, 300, 3)) + np.array([[[0, 0, 0]], [[0, 0, 9.81]]])
    times, stream = np.cumsum(rng.uniform(0.005, 0.015, 300)), imu.Filter()
    found = [
        stream.update(gyr[k] if k % 7 else gyr[k].tolist(), acc[k], times=times[k])
        for k in range(300)
    ]
    assert_array_equal(found, imu.Filter().update(gyr, acc, times=times))


@pytest.mark.parametrize(
    "field", ["_TYPE", "_BASIC_SIZE", "_VALUE", "_DATA", "_NDIM", "_BASE", "_DTYPE"]
)
def test_the_self_check_sees_a_moved_field(field, monkeypatch):
    assert objects._layout_is_known()
    monkeypatch.setattr(objects, field, getattr(objects, field) - 1)
    assert not objects._layout_is_known()


def test_no_kernel_reads_an_unknown_layout():
    script = """
from versors import quat
from versors.engine.cpu import objects
objects._SHAPE, objects._STRIDES = objects._STRIDES, objects._SHAPE
for _ in range(2):
    try:
        quat.normalize([2.0, 0, 0, 0])
    except RuntimeError as error:
        print(error)
"""
    assert run_python("-c", script).stdout.count("lays out arrays in memory") == 2


@pytest.mark.parametrize(
    ("triple", "flags", "register_bytes", "fuses"),
    [
        ("x86_64-unknown-linux-gnu", "", 16, False),
        ("x86_64-unknown-linux-gnu", "+avx,-avx2,-fma", 32, False),
        ("x86_64-pc-windows-msvc", "+avx,+avx2,-avx512f,+fma", 32, True),
        ("x86_64-unknown-linux-gnu", "+avx,+avx512f,+fma", 64, True),
        ("arm64-apple-darwin", "", 16, True),
    ],
)
def test_the_processor_record(triple, flags, register_bytes, fuses):
    processor = Processor.from_llvm(triple, "generic", flags)
    assert (processor.register_bytes, processor.fused_multiply_add) == (register_bytes, fuses)
