"""UsdSkel's own evaluation of a stage, which shares no code with ours."""

import numpy as np
from pxr import Usd, UsdGeom, UsdSkel


def evaluate(stage, code):
    """For each mesh in the stage's order, its points in world space, in the stage's units."""
    proxies, cache, transforms = (
        Usd.TraverseInstanceProxies(),
        UsdSkel.Cache(),
        UsdGeom.XformCache(code),
    )
    prims = list(Usd.PrimRange.Stage(stage, proxies))
    bound = {}
    for root in (UsdSkel.Root(prim) for prim in prims if prim.IsA(UsdSkel.Root)):
        cache.Populate(root, proxies)
        for binding in cache.ComputeSkelBindings(root, proxies):
            skeleton = binding.GetSkeleton()
            bound |= {q.GetPrim().GetPath(): (skeleton, q) for q in binding.GetSkinningTargets()}
    found, palettes = [], {}
    for prim in (prim for prim in prims if prim.IsA(UsdGeom.Mesh)):
        points, owner = UsdGeom.Mesh(prim).GetPointsAttr().Get(code), prim
        skeleton, skinning = bound.get(prim.GetPath(), (None, None))
        query = skeleton and cache.GetSkelQuery(skeleton)
        if skinning and skinning.HasBlendShapes() and (animation := query.GetAnimQuery()):
            _morph(prim, points, animation, code)
        if skinning and skinning.HasJointInfluences():
            owner = skeleton.GetPrim()
            if owner not in palettes:
                palettes[owner] = query.ComputeSkinningTransforms(code)
            assert skinning.ComputeSkinnedPoints(palettes[owner], points, code)
        rows = np.array(transforms.GetLocalToWorldTransform(owner))
        found.append(np.array(points) @ rows[:3, :3] + rows[3, :3])
    return found


def _morph(prim, points, animation, code):
    binding = UsdSkel.BindingAPI(prim)
    given = dict(
        zip(
            animation.GetBlendShapeOrder(),
            animation.ComputeBlendShapeWeights(code) or (),
            strict=False,
        )
    )
    shapes = UsdSkel.BlendShapeQuery(binding)
    weights = shapes.ComputeSubShapeWeights(
        [given.get(n, 0) for n in binding.GetBlendShapesAttr().Get()]
    )
    indices, offsets = shapes.ComputeBlendShapePointIndices(), shapes.ComputeSubShapePointOffsets()
    assert shapes.ComputeDeformedPoints(*weights, indices, offsets, points)


def distance(character, pose, stage, seconds, method):
    """How far UsdSkel's points are from ours, as a share of the character's size."""
    theirs = evaluate(stage, seconds * stage.GetTimeCodesPerSecond())
    ours = [mesh.deform(pose, method).positions for mesh in character.meshes]
    ours = np.concatenate([a[: len(b)] for a, b in zip(ours, theirs, strict=True)])
    theirs = np.concatenate(theirs) * UsdGeom.GetStageMetersPerUnit(stage)
    if UsdGeom.GetStageUpAxis(stage) == "Z":
        theirs = theirs[:, [0, 2, 1]] * [1, 1, -1]
    return np.linalg.norm(ours - theirs, axis=1).max() / np.linalg.norm(np.ptp(ours, axis=0))


def base_texture(appearance):
    return appearance.submeshes[0].material.base_color.texture
