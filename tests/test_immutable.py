import copy
import pickle

import numpy as np
import pytest

import versors
from versors import InvalidInputError, realtime
from versors.demo import twisting_arm
from versors.immutable import FrozenDict, Immutable, locked


class Box(Immutable):
    def __init__(self, values, label=""):
        self.values = locked(np.array(values))
        self.label = label
        self.nested = (FrozenDict(first=self.values),)

    def replace(self, **changes):
        return self._replaced(changes)


class Crate(Box):
    def __init__(self, values, label=""):
        super().__init__(values, label)
        self.size = len(values)


COPIES = [lambda x: x, copy.copy, copy.deepcopy] + [
    lambda x, protocol=protocol: pickle.loads(pickle.dumps(x, protocol)) for protocol in (4, 5)
]


@pytest.mark.parametrize("size", [3, 3000])
@pytest.mark.parametrize("copied", COPIES)
def test_the_base_class_holds_through_every_kind_of_copy(copied, size):
    crate = copied(Crate(np.arange(size)))
    with pytest.raises(AttributeError, match=r"Crate is immutable.*replace\(label=\.\.\.\)"):
        crate.label = "other"
    with pytest.raises(AttributeError, match="with other values, label"):
        del crate.size
    with pytest.raises(ValueError, match="read-only"):
        crate.values[0] = 1
    with pytest.raises(TypeError, match="read-only"):
        crate.nested[0]["second"] = 1
    assert crate.nested[0]["first"] is crate.values
    assert crate.replace(label="other").size == size
    with pytest.raises(InvalidInputError, match="takes values, label, got size"):
        crate.replace(size=1)


def examples():
    arm = twisting_arm()
    skin = arm.meshes[0].skin
    morphed = skin.replace(morphs=versors.MorphTargets(skin.positions[None], names=["twice"]))
    mesh = arm.meshes[0].replace(skin=morphed, original_weights=(skin.joints, skin.weights))
    many = versors.Channel.many([0, 1], "scale", [0, 1], np.ones((2, 2, 3)))
    cubic = many[0].replace(interpolation="cubic", tangents=np.ones((2, 2, 3)))
    simulation = realtime.Simulation([1, 0, 0, 0], 0.1, record=True)
    rig = morphed, mesh, mesh.instance(1), arm.skeleton, arm.clips[0], many[1], cubic
    posed = arm.skeleton.pose(morph_weights={2: [0.5]})
    smile = arm.clips[0].replace(channels=[versors.Channel(2, "weights", [0], [[1]])])
    poses = posed, smile.pose(arm.skeleton, np.zeros(2000)), versors.motion.blend([posed, posed])
    return *rig, *poses, simulation.save(), simulation.log()


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple | FrozenDict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)
    else:
        assert not isinstance(value, list | dict | set)


def public(value):
    found = {name: getattr(value, name) for name in dir(value) if name[0] != "_"}
    return {name: item for name, item in found.items() if not callable(item)}


@pytest.mark.parametrize("copied", COPIES)
def test_nothing_public_can_be_changed(copied):
    for value in map(copied, examples()):
        for name, item in public(value).items():
            with pytest.raises(AttributeError, match=r"is immutable.*`"):
                setattr(value, name, item)
            with pytest.raises(AttributeError, match="is immutable"):
                delattr(value, name)
            for array in arrays_in(item):
                with pytest.raises(ValueError, match="read-only"):
                    array[...] = 0


def test_replacing_nothing_keeps_everything():
    for value in examples():
        if hasattr(value, "replace"):
            np.testing.assert_equal(public(value.replace()), public(value))


def test_a_replaced_skin_is_what_deforms():
    arm = twisting_arm()
    mesh, pose = arm.meshes[0], arm.pose()
    before = [mesh.deform(pose).positions for _ in range(3)][-1]
    larger = mesh.replace(skin=mesh.skin.replace(positions=2 * mesh.skin.positions))
    np.testing.assert_allclose(larger.deform(pose).positions, 2 * before, atol=1e-6)
