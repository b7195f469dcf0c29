"""Many poses as a NumPy archive, written a few frames at a time."""

import shutil
import zipfile
from pathlib import Path

import numpy as np

from versors.errors import FileError
from versors.formats.files import replacing
from versors.formats.format import BakeRequest

FORMAT_VERSION = 1
_BATCH_BYTES = 2**21


def bake(request: BakeRequest) -> list[Path]:
    playback, path, _, method, normals, progress = request
    character, meshes, times = playback.character, playback.meshes, playback.times
    nodes = [mesh.node for mesh in meshes]
    offsets = np.cumsum([0, *(len(mesh.skin) for mesh in meshes)])
    vertices, dtype = int(offsets[-1]), np.result_type(*(mesh.skin.dtype for mesh in meshes))
    with_normals = normals and all(mesh.skin.normals is not None for mesh in meshes)
    fields = ["positions", "normals"] if with_normals else ["positions"]
    frame_bytes = 3 * vertices * dtype.itemsize
    needed, free = len(fields) * len(times) * frame_bytes, shutil.disk_usage(path.parent).free
    if needed > free:
        raise FileError(f"{len(times):,} frames need {needed:,} bytes, and the disk has {free:,}")
    batch = max(_BATCH_BYTES // (frame_bytes + 64 * len(character.skeleton)), 1)

    first = playback.pose_at(times[0])
    small = {
        "format_version": FORMAT_VERSION,
        "times": times,
        "triangles": np.concatenate(
            [mesh.outward_triangles(first) + at for mesh, at in zip(meshes, offsets, strict=False)]
        ).astype(np.int64),
        "mesh_offsets": offsets,
        "mesh_nodes": nodes,
        "mesh_names": [character.skeleton.names[mesh.node][:256] for mesh in meshes],
    }
    header = {"descr": dtype.str, "fortran_order": False, "shape": (len(times), vertices, 3)}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, value in small.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, np.asarray(value))
        if playback.has_hidden_frames:
            with archive.open("visible.npy", "w", force_zip64=True) as entry:
                flags = {"descr": "|b1", "shape": (len(times), len(meshes))}
                np.lib.format.write_array_header_1_0(entry, header | flags)
                entry.writelines(part[:, nodes].tobytes() for part in playback.visibility())
        # An archive takes one entry at a time, so the normals get a pass of their own.
        for done, field in enumerate(fields):
            with archive.open(f"{field}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array_header_1_0(entry, header)
                for start in range(0, len(times), batch):
                    pose = playback.pose_at(times[start : start + batch])
                    results = (
                        m.deform(pose, method, normals=bool(done), tangents=False) for m in meshes
                    )
                    frames = np.concatenate([getattr(result, field) for result in results], axis=-2)
                    entry.write(frames.ravel().data.cast("B"))
                    progress((done + min((start + batch) / len(times), 1)) / len(fields))
    return [path]
