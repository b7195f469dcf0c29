"""Loading, saving and baking USD files, beside the same work done with `pxr` alone."""

import tempfile
from pathlib import Path

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdSkel, Vt, Work

import versors
from benchmarks.timing import HUMANOIDS, race, row

FPS = 30


def read_with_pxr(path):
    """Every array of the rig, unchecked, and with nothing prepared for skinning."""
    stage = Usd.Stage.Open(Sdf.Layer.OpenAsAnonymous(str(path)))
    return [
        (
            prim.GetPath(),
            prim.GetTypeName(),
            [
                (a.GetName(), a.GetTypeName(), t, np.array(a.Get(t)))
                for a in prim.GetAuthoredAttributes()
                if a.GetTypeName().isArray
                for t in a.GetTimeSamples() or [Usd.TimeCode.Default()]
            ],
        )
        for prim in stage.Traverse()
    ]


def write_with_pxr(prims, path):
    """Those arrays again. It is not charged for sampling the clips or sorting the weights."""
    stage = Usd.Stage.CreateInMemory()
    for place, kind, samples in prims:
        prim, attributes = stage.DefinePrim(place, kind), {}
        for name, value_type, code, values in samples:
            if name not in attributes:
                attributes[name] = (
                    prim.CreateAttribute(name, value_type),
                    value_type.type.pythonClass,
                )
            attribute, array = attributes[name]
            is_text = array is Vt.TokenArray
            attribute.Set(values.tolist() if is_text else array.FromNumpy(values), code)
    stage.GetRootLayer().Export(str(path))


def bake_with_pxr(source, path):
    stage = Usd.Stage.Open(Sdf.Layer.OpenAsAnonymous(str(source)))
    frames = Gf.Interval(stage.GetStartTimeCode(), stage.GetEndTimeCode())
    UsdSkel.BakeSkinning(UsdSkel.Root(stage.GetDefaultPrim()), frames)
    stage.GetRootLayer().Export(str(path))


def frames_in(path):
    stage = Usd.Stage.Open(Sdf.Layer.OpenAsAnonymous(str(path)))
    mesh = next(UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh))
    return mesh.GetPointsAttr().GetNumTimeSamples()


def rows(name="Universal", rounds=5):
    versors.set_threads(1)
    Work.SetConcurrencyLimit(1)
    character = versors.load(HUMANOIDS[name])
    longest = max(character.clips, key=lambda clip: clip.duration)
    with tempfile.TemporaryDirectory() as folder:
        whole, single, ours, theirs = (Path(folder, f"{k}.usdc") for k in range(4))
        character.save(whole)
        character.replace(clips=[longest]).save(single)
        prims, work = read_with_pxr(whole), f"{name}, {len(character.clips)} clips"

        a, b = race(lambda: versors.load(whole), lambda: read_with_pxr(whole), rounds=rounds)
        yield row(f"Load {work}", a, "pxr", b)
        a, b = race(
            lambda: character.save(ours), lambda: write_with_pxr(prims, theirs), rounds=rounds
        )
        yield row(f"Save {work}", a, "pxr", b)
        a, b = race(
            lambda: versors.bake(versors.load(single), ours, 0, fps=FPS),
            lambda: bake_with_pxr(single, theirs),
            rounds=rounds,
        )
        work = f"DQS point cache of {name}, file to file, a frame"
        yield row(work, a / frames_in(ours), "UsdSkel", b / frames_in(theirs), 2)
