"""A stage's skeletons and meshes, and the tree of nodes that they hang from."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from versors import checks
from versors.arrays import Floats
from versors.errors import FileError, InvalidInputError
from versors.formats.files import warn
from versors.formats.limits import MOST_MESHES, MOST_NODES
from versors.formats.usd import library
from versors.formats.usd.bindings import Bindings, bindings_of, lacks_api
from versors.formats.usd.library import EARLIEST, Usd, UsdGeom, UsdSkel, Vt, naming_prim
from versors.formats.usd.names import name_of
from versors.formats.usd.source import NAMES_KEY, Rig, Space, joint_address
from versors.rig.helper_names import is_added
from versors.rig.skeleton import Skeleton, decompose

SHEAR_NOISE = 1e-4
_STAGE = "/"


class _Node(NamedTuple):
    parent: str
    name: str
    local: Floats


class Scene:
    """What is read of a stage.

    Attributes:
        meshes: each Mesh that is shown, with its bindings.
        bound: for each Skeleton's path, the SkelAnimation that plays on it, or None.
        animations: every SkelAnimation.
        blinking: for the node of each mesh that comes and goes, the attributes that say when.
        numbers: each node's index, by its prim's path or its joint's address.
    """

    def __init__(self, stage: Any, last: Collection[str]) -> None:
        """The nodes in `last`, and those named as helper bones, come last, where they can go."""
        self.stage, self.space, self.rate = stage, _space(stage), stage.GetTimeCodesPerSecond()
        if not 0 < self.rate < np.inf:
            raise FileError(f"timeCodesPerSecond must be above zero, got {self.rate}")
        self.meshes: list[tuple[Any, Bindings]] = []
        self.bound: dict[str, Any] = {}
        self.animations: list[Any] = []
        self._traverse()

        self._nodes: dict[str, _Node] = {}
        if self.space != Space():
            self._nodes[_STAGE] = _Node("", "stage", self.space.matrix())
        self._rests: dict[tuple[str, ...], tuple[Floats, Floats, Floats]] = {}
        self._prims: list[str] = []
        joints = {path: self._add_skeleton(stage.GetPrimAtPath(path)) for path in self.bound}
        for prim, _ in self.meshes:
            self._add_prim(prim)
        order = sorted(self._nodes, key=lambda at: at in last or is_added(self._nodes[at].name))
        self.numbers = {address: node for node, address in enumerate(order)}
        self.prims = {self.numbers[path]: path for path in self._prims}
        self.blinking = {
            self.numbers[str(prim.GetPath())]: bindings["switches"]
            for prim, bindings in self.meshes
            if "switches" in bindings
        }
        self.rigs = {
            path: Rig(
                self.numbers[path],
                tokens,
                [self.numbers[joint_address(path, token)] for token in tokens],
                binds,
            )
            for path, (tokens, binds) in joints.items()
        }

    def skeleton(self, animated_joints: Collection[int]) -> Skeleton:
        """An animation replaces the whole of a joint's transform, so such a joint has no shear."""
        nodes = [self._nodes[address] for address in self.numbers]
        *local, shears = split(np.reshape([node.local for node in nodes], (-1, 4, 4)))
        shears[list(animated_joints)] = 0
        parents = [self.numbers.get(node.parent, -1) for node in nodes]
        return Skeleton(parents, *local, names=[node.name for node in nodes], shears=shears)

    def rests(self, rig: str, tokens: list[str]) -> tuple[Floats, Floats, Floats]:
        """Joints' translations, rotations and scales: the identity for one that `rig` lacks."""
        if (key := (rig, *tokens)) not in self._rests:  # a library's clips share their joints
            nodes = (self._nodes.get(joint_address(rig, token)) for token in tokens)
            found = split(np.array([node.local if node else np.eye(4) for node in nodes]))
            self._rests[key] = found[:3]
        return self._rests[key]

    def _traverse(self) -> None:
        inherited: dict[Any, Bindings] = {}
        unbound = []
        walk = iter(Usd.PrimRange.Stage(self.stage, Usd.TraverseInstanceProxies()))
        for prim in walk:
            path = prim.GetPath()
            bindings = inherited[path] = bindings_of(prim, inherited.get(path.GetParentPath(), {}))
            if lacks_api(prim):
                unbound.append(str(path))
            if prim.IsA(UsdSkel.Skeleton):
                source = self._target(bindings.get("skel:animationSource"))
                self.bound[str(path)] = source if source and source.IsA(UsdSkel.Animation) else None
            elif prim.IsA(UsdSkel.Animation):
                self.animations.append(prim)
            elif prim.IsA(UsdGeom.PointInstancer):
                walk.PruneChildren()  # its prototypes are not where they are shown
            elif prim.IsA(UsdGeom.Mesh) and not bindings.get("hidden"):
                self.meshes.append((prim, bindings))
            if len(inherited) > MOST_NODES or len(self.meshes) > MOST_MESHES:
                raise FileError(
                    f"is over the limit of {MOST_NODES:,} prims or {MOST_MESHES:,} meshes"
                )
        if unbound:
            warn(
                f"as in UsdSkel, the bindings of {checks.listed(unbound, 3)} have no effect; "
                "add SkelBindingAPI to their apiSchemas"
            )

    def rig_of(self, bindings: Bindings) -> str | None:
        """The Skeleton that deforms a mesh. Outside a SkelRoot, none does."""
        relationship = bindings.get("skel:skeleton")
        targets = relationship.GetForwardedTargets() if relationship else []
        if not targets or "in a root" not in bindings:
            return None
        if str(targets[0]) not in self.rigs:
            raise InvalidInputError(f"skel:skeleton must name a Skeleton, got {targets[0]}")
        return str(targets[0])

    def _target(self, relationship: Any) -> Any:
        targets = relationship.GetForwardedTargets() if relationship else []
        prim = self.stage.GetPrimAtPath(targets[0]) if targets else None
        return prim if prim and prim.IsActive() else None

    def _add_prim(self, prim: Any) -> str:
        """Add it, and those above it that have a transform."""
        chain = []
        while not prim.IsPseudoRoot() and str(prim.GetPath()) not in self._nodes:
            if prim.IsA(UsdGeom.Xformable):
                chain.append(prim)
            prim = prim.GetParent()
        parent = str(prim.GetPath())
        for link in reversed(chain):
            path, xform = str(link.GetPath()), UsdGeom.Xformable(link)
            with naming_prim(path):
                (local,) = local_transforms(xform, [EARLIEST])
            above = _STAGE if xform.GetResetXformStack() else parent
            self._nodes[path], parent = _Node(above, name_of(link), local), path
            self._prims.append(path)
        return parent

    def _add_skeleton(self, prim: Any) -> tuple[list[str], Floats | None]:
        path, schema = self._add_prim(prim), UsdSkel.Skeleton(prim)
        with naming_prim(path):
            tokens = library.tokens(schema.GetJointsAttr())
            if len(set(tokens)) < len(tokens):
                raise InvalidInputError("joints must be distinct, got one twice")
            if len(self._nodes) + len(tokens) > MOST_NODES:
                raise FileError(f"has more nodes than the limit of {MOST_NODES:,}")
            if not tokens:
                return tokens, None
            parents = np.array(UsdSkel.Topology(Vt.TokenArray(tokens)).GetParentIndices())
            binds = library.matrices(schema.GetBindTransformsAttr(), len(tokens))
            rests = library.matrices(schema.GetRestTransformsAttr(), len(tokens))
            if rests is None:
                if binds is None or not library.is_regular(binds).all():
                    raise InvalidInputError("needs restTransforms, or invertible bindTransforms")
                rests = np.linalg.inv(np.concatenate([binds, [np.eye(4)]]))[parents] @ binds
            choices = prim.GetCustomDataByKey(NAMES_KEY), library.tokens(schema.GetJointNamesAttr())
        names = next(
            (c for c in choices if isinstance(c, list | Vt.StringArray) and len(c) == len(tokens)),
            [token.rpartition("/")[2] for token in tokens],
        )
        addresses = [*(joint_address(path, token) for token in tokens), path]
        for address, parent, name, rest in zip(addresses, parents, names, rests, strict=False):
            self._nodes[address] = _Node(addresses[parent], name, rest)
        return tokens, binds


def local_transforms(xform: Any, codes: Collection[Any]) -> Floats:
    """(codes, 4, 4)"""
    rows = Vt.Matrix4dArray([xform.GetLocalTransformation(code) for code in codes])
    found = checks.finite_floats(rows, "its transform", (len(codes), 4, 4)).swapaxes(1, 2)
    checks.require_affine(found, "its transform")
    return found


def split(transforms: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """`decompose` in float32, without the shear that comes from an exporter's rounding."""
    single = checks.finite_floats(transforms, "transforms", ("nodes", 4, 4), np.float32)
    translations, rotations, scales, shears = decompose(single)
    shears[np.abs(shears) < SHEAR_NOISE * np.abs(scales[:, [1, 2, 2]])] = 0
    return translations, rotations, scales, shears


def _space(stage: Any) -> Space:
    space = Space(UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage))
    checks.one_of(space.up_axis, "upAxis", ("Y", "Z"))
    if not 1e-12 < space.metres_per_unit < 1e20:
        raise FileError(f"metersPerUnit must be a length above zero, got {space.metres_per_unit}")
    return space
