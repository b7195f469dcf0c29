"""A mesh's points, weights and morph targets, as properties of its prim."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from versors.arrays import Floats, Integers
from versors.errors import FileError
from versors.formats.usd import library
from versors.formats.usd.library import Sdf, UsdGeom, UsdSkel, as_vectors, assign
from versors.formats.usd.names import Children, printable
from versors.formats.usd.source import METHOD_TOKENS, ORIGINAL_INDICES, ORIGINAL_WEIGHTS
from versors.rig.mesh import Mesh
from versors.skinning.cpu.packing import by_weight
from versors.skinning.skin import Method, MorphTargets

Influences = tuple[Integers, Floats]


def write_faces(prim: Any, triangles: Integers) -> None:
    schema = UsdGeom.Mesh(prim)
    schema.CreateSubdivisionSchemeAttr("none")
    schema.CreateFaceVertexCountsAttr(library.as_int_array(np.full(len(triangles), 3)))
    schema.CreateFaceVertexIndicesAttr(library.as_int_array(triangles))


def write_points(prim: Any, positions: Floats) -> None:
    schema, points = UsdGeom.Mesh(prim), as_vectors(positions)
    assign(schema.CreatePointsAttr(), points)
    assign(schema.CreateExtentAttr(), UsdGeom.PointBased.ComputeExtent(points))


def write_normals(prim: Any, normals: Floats, interpolation: str = "vertex") -> None:
    schema = UsdGeom.Mesh(prim)
    assign(schema.CreateNormalsAttr(), as_vectors(normals))
    schema.SetNormalsInterpolation(interpolation)


def write_method(prim: Any, method: Method) -> None:
    assign(UsdSkel.BindingAPI.Apply(prim).CreateSkinningMethodAttr(), METHOD_TOKENS[method])


def inverse_binds(mesh: Mesh) -> Floats:
    """USD stores their inverses. One that has none can be ignored only if no vertex uses it."""
    matrices = mesh.inverse_bind.astype(np.float64)
    matrices[:, 3] = 0, 0, 0, 1
    for joint in np.flatnonzero(~library.is_regular(matrices)):
        if (mesh.skin.weights[mesh.skin.joints == joint] > 0).any():
            raise FileError(f"{mesh}: USD needs inverse_bind[{joint}] to be invertible")
        matrices[joint] = np.eye(4)
    return matrices


def normalised(joints: Integers, weights: Floats) -> Influences:
    """Distinct joints, heaviest first, with weights that sum to 1, or to 0 if they did."""
    joints, weights = by_weight(joints, weights)
    weights = np.where(joints < 0, 0, weights / weights.sum(axis=1, keepdims=True))
    columns = max(int(weights.any(axis=0).sum()), 1)
    return np.where(weights > 0, joints, 0)[:, :columns], weights[:, :columns]


def write_influences(
    prim: Any,
    tokens: list[str],
    influences: Influences,
    original: Influences | None = None,
    constant: bool = False,
) -> None:
    binding, (joints, weights) = UsdSkel.BindingAPI.Apply(prim), influences
    assign(binding.CreateJointsAttr(), tokens)
    for primvar, values in (
        (
            binding.CreateJointIndicesPrimvar(constant, joints.shape[1]),
            library.as_int_array(joints),
        ),
        (
            binding.CreateJointWeightsPrimvar(constant, joints.shape[1]),
            library.as_float_array(weights),
        ),
    ):
        assign(primvar.GetAttr(), values)
        if primvar.IsIndexed():
            primvar.BlockIndices()
    for name in (ORIGINAL_INDICES, ORIGINAL_WEIGHTS):
        prim.RemoveProperty(name)
    if original:
        kinds = Sdf.ValueTypeNames
        prim.CreateAttribute(ORIGINAL_INDICES, kinds.IntArray).Set(
            library.as_int_array(original[0])
        )
        prim.CreateAttribute(ORIGINAL_WEIGHTS, kinds.FloatArray).Set(
            library.as_float_array(original[1])
        )


def target_name(morphs: MorphTargets, target: int) -> str:
    return (morphs.names[target] if target < len(morphs.names) else "") or f"target_{target}"


def write_shapes(prim: Any, morphs: MorphTargets, targets: Iterable[int], count: int) -> list[Any]:
    """Add a sparse BlendShape on `count` points for each of `targets`, and give their paths."""
    children, paths = Children(prim), []
    for target in targets:
        child = children.add("BlendShape", target_name(morphs, target))
        child.SetMetadata("displayName", printable(target_name(morphs, target)))
        shape, offsets = UsdSkel.BlendShape(child), morphs.positions[target, :count]
        turns = None if morphs.normals is None else morphs.normals[target, :count]
        moves = offsets.any(axis=1) | (turns is not None and turns.any(axis=1))
        moves[:1] |= not moves.any()  # no indices would mean every point
        shape.CreatePointIndicesAttr(library.as_int_array(np.flatnonzero(moves)))
        shape.CreateOffsetsAttr(as_vectors(offsets[moves]))
        if turns is not None:
            shape.CreateNormalOffsetsAttr(as_vectors(turns[moves]))
        paths.append(child.GetPath())
    return paths


def bind_shapes(prim: Any, channels: list[str], paths: list[Any]) -> None:
    binding = UsdSkel.BindingAPI.Apply(prim)
    assign(binding.CreateBlendShapesAttr(), channels)
    binding.CreateBlendShapeTargetsRel().SetTargets(paths)
