"""What a table holds besides its poses survives, and no hint is ignored."""

import numpy as np
import pytest

import versors
from versors import FileError, FileWarning, InvalidInputError, read_table, write_table
from versors.formats import bvh

Q = "qw,qx,qy,qz"


@pytest.fixture
def read(tmp_path):
    def read(content, name="in.csv", **hints):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, **hints)

    return read


@pytest.fixture
def written(tmp_path):
    def written(recording, name="out.csv", **options):
        write_table(recording, tmp_path / name, **options)
        return (tmp_path / name).read_text("utf-8")

    return written


@pytest.mark.parametrize(
    ("name", "encoding"), [("Бедро", "cp1251"), ("左腿", "gbk"), ("腰", "shift_jis")]
)
def test_a_named_encoding_is_read_and_utf_8_is_written(read, written, tmp_path, name, encoding):
    content = f"t,{name}.qw,{name}.qx,{name}.qy,{name}.qz\n0,1,0,0,0\n".encode(encoding)
    assert f"{name}.qw" in written(read(content, encoding=encoding))
    (tmp_path / "a.bvh").write_bytes(f"ROOT {name}\n{{\n}}\n".encode(encoding))
    assert bvh.read(tmp_path / "a.bvh", "replace", encoding).names == [name]


def test_an_encoding_in_doubt_is_named(read):
    content = f"t,{Q},note\n0,1,0,0,0,début\n"
    assert len(read(content.encode("utf-8-sig"), encoding="UTF8")) == 1
    with pytest.warns(FileWarning, match="read as cp1252.*--encoding"):
        assert read(content.encode("cp1252")).extras["note"] == "début"
    with pytest.raises(FileError, match="is not all text in utf-8; give --encoding"):
        read(content.encode("cp1252"), encoding="utf-8")
    for wrong in ("klingon", "hex", "", 5):
        with pytest.raises(InvalidInputError, match="must name a text encoding"):
            read(content, encoding=wrong)


@pytest.mark.parametrize(("factor", "heading"), [(0.001, "tx [m]"), (2, "tx"), (1, "tx [mm]")])
def test_scaled_lengths_lose_their_unit(read, written, tmp_path, factor, heading):
    recording = read(f"t,{Q},x [mm],y [mm],z [mm]\n0,1,0,0,0,500,0,0\n").scaled(factor)
    assert written(recording).split(",")[1] == heading
    np.testing.assert_allclose(
        versors.read_table(tmp_path / "out.csv").positions[0, 0], 500 * factor
    )
