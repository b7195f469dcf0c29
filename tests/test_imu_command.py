import json

import numpy as np
import pytest
from support import assert_same_rotation, run_python

import versors
from versors import FileError, imu

NAMES = "Gyroscope {} (deg/s)", "Accelerometer {} (g)", "Magnetometer {} (uT)"
SCALES = np.repeat([180 / np.pi, 1 / 9.80665, 1], 3)


@pytest.fixture
def readings(shared):
    with np.load(next((shared / "imu").glob("broad_07*"))) as trial:
        return np.hstack([trial[f"imu_{k}"][:12000] for k in ("gyr", "acc", "mag")]).astype(float)


def table(path, names, rows):
    header = ";".join(["Time (us)", *(name.format(axis) for name in names for axis in "XYZ")])
    times = 1700000000000000 + 3500 * np.arange(len(rows))
    lines = [
        ";".join(map(repr, [t, *row])) for t, row in zip(times.tolist(), rows.tolist(), strict=True)
    ]
    path.write_text("\n".join([header, *lines]).replace(".", ",").replace("nan", ""))
    return path


def test_the_command_writes_what_clean_reads(readings, tmp_path):
    readings[100, 4] = np.nan
    source, out = table(tmp_path / "in.csv", NAMES, readings * SCALES), tmp_path / "out.csv"
    report = json.loads(
        run_python("-m", "versors", "imu", source, "-o", out, "--plot", "--json").stdout
    )
    assert report["skipped"] == {"gyr": 0, "acc": 1, "mag": 0}
    assert out.with_suffix(".png").stat().st_size > 10_000
    cleaned = versors.clean(out, tmp_path / "clean.csv")
    assert cleaned.changes == ()
    assert cleaned.after.times[1] == np.timedelta64(1700000000003500, "us")
    expected = imu.estimate(*np.split(readings, 3, axis=1), times=cleaned.after.times)
    assert_same_rotation(cleaned.after.rotations, expected.rotations, 1e-6)


def test_a_wrong_unit_names_the_option(readings, tmp_path):
    source = table(tmp_path / "in.csv", ["g{}", "a{}"], (readings * SCALES)[:, :6])
    with pytest.raises(FileError, match=r"in\.csv: acc must be in m/s\^2.*--acc-unit g"):
        versors.estimate_attitude(source, tmp_path / "out.csv")
    with pytest.raises(FileError, match="--gyr-unit deg/s"):
        versors.estimate_attitude(source, tmp_path / "out.csv", acc_unit="g")
    assert not (tmp_path / "out.csv").exists()


def test_the_sensors_own_attitude_is_kept_apart(tmp_path):
    header = "t,w_RS_S_x,w_RS_S_y,w_RS_S_z,a_RS_S_x,a_RS_S_y,a_RS_S_z,qw,qx,qy,qz\n"
    (tmp_path / "in.csv").write_text(header + "0,0,0,0,0,0,9.81,0,1,0,0\n" * 2)
    with pytest.warns(versors.FileWarning, match="1 merged as repeats"):
        versors.estimate_attitude(tmp_path / "in.csv", tmp_path / "out.csv")
    found = versors.read_table(tmp_path / "out.csv")
    assert_same_rotation(found.rotations, [[1, 0, 0, 0]])
    assert found.extras["qx as recorded"].tolist() == ["1"]


@pytest.mark.parametrize("method", ["kalman", "mahony", "madgwick"])
def test_joined_takes_are_estimated_apart_and_keep_their_text(method, rng, tmp_path):
    times = np.arange(200) / 100
    takes = [
        np.hstack([rng.normal(0, 0.01, (200, 3)), rng.normal(gravity, 0.02, (200, 3))])
        for gravity in ([0, 0, 9.81], [9.81, 0, 0])
    ]
    takes[0][7, 0] = takes[1][9, 0] = np.nan
    lines = [",".join(map(repr, row)) for t in takes for row in np.c_[times, t].tolist()]
    lines.insert(5, "# door slammed")
    (tmp_path / "in.csv").write_text("\n".join(["# Trial 3", "t,gx,gy,gz,ax,ay,az", *lines]))
    with pytest.warns(versors.FileWarning, match="holds 2 takes"):
        joined = versors.estimate_attitude(tmp_path / "in.csv", tmp_path / "out.csv", method=method)

    apart = [imu.estimate(t[:, :3], t[:, 3:], times=times, method=method) for t in takes]
    found = versors.read_table(tmp_path / "out.csv")
    assert_same_rotation(found.rotations, np.concatenate([e.rotations for e in apart]), 1e-6)
    for name in ("bias", "covariance"):
        if getattr(apart[0], name) is not None:
            expected = np.concatenate([getattr(e, name) for e in apart])
            np.testing.assert_allclose(getattr(joined, name), expected, atol=1e-8)
    assert joined.skipped == (2, 0, 0)
    assert np.flatnonzero(found.breaks).tolist() == [200]
    assert found.title == ("Trial 3",)
    assert found.comments == ((5, "door slammed"), (200, "The clock started again here, at 0.0 s"))
