"""Many poses as time samples of plain meshes, written a few frames at a time."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from versors.errors import FileError
from versors.formats.format import BakeRequest
from versors.formats.playback import Playback
from versors.formats.usd import mesh_writer, sampling, visibility
from versors.formats.usd.appearance_writer import write_appearances
from versors.formats.usd.library import Sdf, Usd, UsdGeom, as_vectors
from versors.formats.usd.names import Children
from versors.formats.usd.source import Source, Space
from versors.formats.usd.storing import describe_stage, pack, require_written, staging
from versors.rig.mesh import Mesh
from versors.rig.skeleton import with_world
from versors.rig.visibility import Flags

MOST_TEXT_BYTES = 2**30
_BATCH_BYTES = 2**21
_FLUSH_BYTES = 2**25


def write_point_cache(request: BakeRequest) -> None:
    """A frame is one time code. Without `fps`, the one pose holds at all times."""
    playback, path, fps, method, normals, progress = request
    character, pose_at, times = playback.character, playback.pose_at, playback.times
    drawn = _drawn(playback)
    meshes = list(drawn)
    frame_bytes = sum(
        12 * len(m.skin) * (1 + (normals and m.skin.normals is not None)) for m in meshes
    )
    is_text = path.suffix.lower() == ".usda"
    _require_room(len(times), frame_bytes, is_text, path)
    space = character.source.space if isinstance(character.source, Source) else Space()
    to_stage = np.linalg.inv(space.matrix())
    batch = max(_BATCH_BYTES // (frame_bytes + 64 * len(character.skeleton)), 1)

    with staging(path) as staged:
        loose = staged.with_suffix(".usdc") if staged.suffix == ".usdz" else staged
        layer = Sdf.Layer.CreateNew(str(loose))
        codes = sampling.time_codes(times, fps) if fps else []
        specs = _define(layer, request, drawn, space, codes, staged)
        unsaved = 0
        for start in range(0, len(times), batch):
            pose = pose_at(times[start : start + batch])
            if space != Space():
                pose = with_world(pose, to_stage @ pose.world)
            for mesh, own in zip(meshes, specs, strict=True):
                deformed = mesh.deform(pose, method, normals=normals, tangents=False)
                for k, positions in enumerate(deformed.positions):
                    points = as_vectors(positions)
                    values = [points, UsdGeom.PointBased.ComputeExtent(points)]
                    if deformed.normals is not None:
                        values.append(as_vectors(deformed.normals[k]))
                    for spec, value in zip(own, values, strict=True):
                        if codes:
                            layer.SetTimeSample(spec, codes[start + k], value)
                        else:
                            layer.GetAttributeAtPath(spec).default = value
            # Saving a binary layer appends its new samples to the file, and frees them.
            unsaved += batch * frame_bytes
            if unsaved > _FLUSH_BYTES and not is_text:
                require_written(layer.Save())
                unsaved = 0
            progress(min((start + batch) / len(times), 1))
        require_written(layer.Save())
        del layer  # it maps its file
        if loose != staged:
            pack(loose, staged)


def _drawn(playback: Playback) -> dict[Mesh, Flags]:
    """For each mesh that is ever drawn, in which frames."""
    meshes = [mesh for mesh in playback.meshes if len(mesh.skin)]
    if not playback.has_hidden_frames:
        return dict.fromkeys(meshes, np.ones(1, bool))
    nodes = [mesh.node for mesh in meshes]
    drawn = np.concatenate([part[:, nodes] for part in playback.visibility()])
    return dict(zip(meshes, drawn.T, strict=True))


def _define(
    layer: Any,
    request: BakeRequest,
    drawn: dict[Mesh, Flags],
    space: Space,
    codes: list[float],
    staged: Path,
) -> list[list[Any]]:
    """The paths of each mesh's points, extent and any normals."""
    playback, fps, normals = request.playback, request.fps, request.normals
    character, first = playback.character, playback.pose_at(playback.times[0])
    stage = Usd.Stage.Open(layer)
    root = stage.DefinePrim("/Character", "Xform")
    describe_stage(stage, root, space, float(fps or 24))
    if codes:
        stage.SetStartTimeCode(codes[0])
        stage.SetEndTimeCode(codes[-1])
    children, prims, paths = Children(root), {}, []
    for mesh, shown in drawn.items():
        prim = prims[mesh] = children.add("Mesh", mesh.name or character.skeleton.names[mesh.node])
        mesh_writer.write_faces(prim, mesh.outward_triangles(first))
        if not shown.all():
            visibility.write_samples(prim, bool(shown[0]), codes, shown)
        schema = UsdGeom.Mesh(prim)
        attributes = [schema.CreatePointsAttr(), schema.CreateExtentAttr()]
        if normals and mesh.skin.normals is not None:
            attributes.append(schema.CreateNormalsAttr())
            schema.SetNormalsInterpolation("vertex")
        paths.append([attribute.GetPath() for attribute in attributes])
    write_appearances(root, character, prims, staged, request.path)
    return paths


def _require_room(frames: int, frame_bytes: int, is_text: bool, path: Path) -> None:
    size, free = frames * frame_bytes, shutil.disk_usage(path.parent).free
    if is_text and size > MOST_TEXT_BYTES:
        raise FileError(
            f"a .usda is built in memory, and {size:,} bytes are over the limit of "
            f"{MOST_TEXT_BYTES:,}; write .usdc"
        )
    if 2 * size > free:  # the temporary file, and its copy
        raise FileError(f"{frames:,} frames need {2 * size:,} bytes, and the disk has {free:,}")
