"""Packed rotations, and the report on a slerp."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import scipy_rotation, unit

from versors import InvalidInputError, InvalidRotationError, quat, realtime
from versors.realtime import pack, unpack, verify_slerp

WIDTHS = {32: 10, 48: 15, 64: 20}
STORED = {
    32: "fffdf71f9658725b4dfcf79f731cbcd7",
    48: "ffbfffdfff0fbe125f89bc2db289ffdfff4f6d8e8570de6b",
    64: "fffff7ff7fffff07d857827d255ede163736f1ff7fffff27a0cd4119c235ef35",
}
STORED_ROTATIONS = [[1, 0, 0, 0], [0.1, -0.7, 0.5, 0.5], [0, 0, -0.8, 0.6], [-1, 2, -3, 4]]


def by_the_manual(q, bits):
    width, place = WIDTHS[bits], int(np.argmax(np.abs(q)))
    middle, word = 2 ** (width - 1) - 1, place
    for x in np.delete(unit(q) * np.sign(q[place]), place):
        word = word << width | round(x * middle * 2**0.5) + middle
    return word.to_bytes(bits // 8, "little")


@pytest.mark.parametrize("bits", WIDTHS)
def test_layout_version_1(bits, rng):
    assert pack(STORED_ROTATIONS, bits).tobytes().hex() == STORED[bits]
    errors = quat.angle_between(unpack(bytes.fromhex(STORED[bits]), bits), STORED_ROTATIONS)
    assert errors.max() < realtime.packing_error(bits)
    q = np.vstack([rng.normal(size=(200, 4)), [[1, -1, 1, 1], [0, -1, 1, 0]]])
    assert pack(q, bits).tobytes() == b"".join(by_the_manual(row, bits) for row in q)
    assert_array_equal(pack(-2 * q, bits), pack(q, bits))
    for identity in ([1, 0, 0, 0], [-1, 0, 0, 0]):
        assert unpack(pack(identity, bits), bits).tobytes() == quat.identity().tobytes()


@pytest.mark.parametrize("bits", WIDTHS)
def test_worst_packing_error(bits, rng):
    """Random rotations, and the worst kind: those with four nearly equal components."""
    bound = realtime.packing_error(bits)
    q = np.vstack([rng.normal(size=(100_000, 4)), 0.5 + bound * rng.normal(size=(100_000, 4))])
    found = unpack(pack(q, bits), bits)
    assert np.abs(np.linalg.norm(found, axis=1) - 1).max() < 5e-16
    assert (
        0.9 * bound < (scipy_rotation(found).inv() * scipy_rotation(q)).magnitude().max() <= bound
    )


def test_packing_shapes_and_faults():
    assert unpack(pack(np.ones((2, 0, 4), np.float32), 48), 48).shape == (2, 0, 4)
    with pytest.raises(InvalidRotationError, match=r"q\[1\]"):
        pack([[1, 0, 0, 0], [0, 0, 0, 0]])
    data = pack([[0, 1, 0, 0], [np.nan, 0, 0, 0]], on_invalid="nan")
    assert np.isnan(unpack(data, on_invalid="nan")[1]).all()
    assert unpack(data, on_invalid="identity").tolist() == [[0, 1, 0, 0], [1, 0, 0, 0]]
    spare_bit_set = pack([1, 0, 0, 0], 48) | [0, 0, 0, 0, 0, 128]
    for call, message in [
        (lambda: unpack(data), r"data\[1\] must be a rotation in 32 bits"),
        (lambda: unpack(spare_bit_set, 48), "in 48 bits"),
        (lambda: unpack((1023 << 20 | 511 << 10 | 511).to_bytes(4, "little")), "in 32 bits"),
        (lambda: unpack(b"12345"), "multiple of 4"),
        (lambda: unpack([0, 0, 0, 256]), "a byte"),
        (lambda: unpack(data, version=2), "version must be 1"),
        (lambda: pack([1, 0, 0, 0], 40), "32, 48 or 64"),
    ]:
        with pytest.raises(InvalidInputError, match=message):
            call()


def textbook(sign_check=True, guard=True, dtype=np.float64):
    def slerp(q0, q1, t):
        q0, q1, t = unit(q0.astype(dtype)), unit(q1.astype(dtype)), dtype(t)
        if sign_check and q0 @ q1 < 0:
            q1 = -q1
        angle = np.arccos(np.clip(q0 @ q1, -1, 1))
        if guard and angle < 1e-3:
            return unit(q0 + t * (q1 - q0))
        return (np.sin((1 - t) * angle) * q0 + np.sin(t * angle) * q1) / np.sin(angle)

    return slerp


def test_sound_slerps_pass():
    report = verify_slerp(quat.slerp, tolerance=2e-15)
    assert report.passed, str(report)
    cases = {case.name: case for case in report.cases}
    assert cases["90 degrees"].midpoint_angle == pytest.approx(np.pi / 4)
    assert [cases[f"{x} degrees"].sign_corrections for x in (179.99, 180.01)] == [0, 17]
    assert cases["zero"].note == "raises InvalidRotationError"
    assert verify_slerp(textbook()).passed
    assert verify_slerp(textbook(dtype=np.float32)).passed


def test_faulty_slerps_are_caught():
    unsigned = verify_slerp(textbook(sign_check=False))
    assert {"opposite signs, 60 degrees", "180.01 degrees"} <= set(unsigned.failures)
    assert "90 degrees" not in unsigned.failures
    unguarded = verify_slerp(textbook(guard=False))
    assert set(unguarded.failures) == {"identity", "equal ends", "opposite signs", "1e-09 radians"}
    nlerp = {case.name: case for case in verify_slerp(quat.nlerp).cases}["90 degrees"]
    assert not nlerp.passed
    assert nlerp.end_error < 1e-15
    assert nlerp.unevenness > 0.05
    assert np.degrees(nlerp.path_error) == pytest.approx(0.919, abs=0.02)
    assert "zero" in verify_slerp(lambda q0, q1, t: q0 + t * (q1 - q0)).failures
    assert re.search("identity +FAILED.*ZeroDivisionError", str(verify_slerp(lambda *_: 1 / 0)))
    with pytest.raises(InvalidInputError, match="result of slerp"):
        verify_slerp(lambda *_: None)
