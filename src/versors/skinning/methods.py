"""The skinning methods, as one table that every backend reads.

A method's `blend` works on a register of vertices, or on one in a CUDA thread. It takes their
attributes (position, then any normal and tangent) and returns them deformed, with the directions
not yet at unit length.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, Literal, NamedTuple, Protocol, get_args

from versors.formulas import matrix, quaternion, vector
from versors.formulas.primitives import Real, Vector
from versors.skinning import formulas
from versors.skinning.influences import Influences, LookUp
from versors.skinning.palette import RigidPart, Tables, is_regular

Method = Literal["dqs", "lbs", "natural"]
"""A skinning method: dual quaternions, linear blending, or turning about centres on the bones."""
Attributes = dict[str, Vector]


class Vertices(NamedTuple):
    """What a method blends."""

    palette: Tables[Any]
    influences: Influences
    rest: Attributes  # after morphing
    rigid: bool  # whether all their joints are
    own_input: Vector  # each vertex's centre or share, if the method takes one
    scale: Real = 1.0  # what rigid joints have in common, and `rigid_rows` leave out


class TensorBlend(Protocol):
    """Whole meshes as tensors. `name` says how `rest` transforms: "positions" are points,
    "normals" stay perpendicular, and "tangents" are plain directions."""

    def linear(self, name: str, rest: Any) -> Any: ...
    def dual(self, name: str, rest: Any) -> Any: ...


class Blending(NamedTuple):
    """All that a backend knows of a method."""

    blend: Callable[[Vertices], Attributes]
    on_tensors: Callable[[TensorBlend, str, Any, Any], Any]
    """The same for one attribute, from its name, its values and the method's own input."""
    rotations: bool
    """Whether it reads the joints' rotations."""
    rigid_part: RigidPart | None = None
    """What it reads of a joint in a rigid pose, beside the rotation; None for the affine."""
    has_rigid_path: bool = True
    own_input: Literal["centres", "mix"] | None = None

    @property
    def input_size(self) -> int:
        """The components that each vertex has of its own input."""
        return {"centres": 3, "mix": 1, None: 0}[self.own_input]


def _linear(vertices: Vertices) -> Attributes:
    images, share = _weighted_sums(vertices)
    return images | {"positions": vector.scale(images["positions"], share)}


def _dual(vertices: Vertices) -> Attributes:
    if not vertices.rigid:
        return _general_dual(vertices, vertices.rest)[0]
    rotation, dual = _rigid_sums(vertices, lambda row, _, aligned: vector.scale(row[4:], aligned))
    carried = formulas.carry_rigidly(vertices.rest["positions"], rotation, dual)
    position = formulas.quotient(carried, rotation, vertices.scale)
    return {"positions": position} | _turned(vertices.rest, rotation)


def _natural(vertices: Vertices) -> Attributes:
    centre = vertices.own_input
    arm = vector.subtract(vertices.rest["positions"], centre)
    if vertices.rigid:

        def shift(row: Vector, weight: Real, _: Real) -> Vector:
            return (*vector.scale(formulas.rigid_shift(row[:4], row[4:7], centre), weight), weight)

        rotation, sums = _rigid_sums(vertices, shift)
        moved = vector.add(centre, vector.scale(sums[:3], 1.0 / sums[3]))
        moved = vector.scale(moved, vertices.scale)
        arm = formulas.quotient(formulas.carry_rigidly(arm, rotation), rotation, vertices.scale)
        directions = _turned(vertices.rest, rotation)
    else:
        directions, sums = _general_dual(
            vertices, {"arm": arm} | _directions(vertices.rest), centre
        )
        moved, arm = vector.scale(sums[:3], 1.0 / sums[3]), directions.pop("arm")
    return {"positions": vector.add(moved, arm)} | directions


def _mixed(vertices: Vertices) -> Attributes:
    dual, (images, share), (t,) = _dual(vertices), _weighted_sums(vertices), vertices.own_input
    return {name: vector.lerp(vector.scale(images[name], share), dual[name], t) for name in dual}


def _natural_on_tensors(blend: TensorBlend, name: str, rest: Any, centres: Any) -> Any:
    if name != "positions":
        return blend.dual(name, rest)
    return blend.linear(name, centres) + blend.dual("tangents", rest - centres)


def _mixed_on_tensors(blend: TensorBlend, name: str, rest: Any, shares: Any) -> Any:
    return vector.lerp((blend.linear(name, rest),), (blend.dual(name, rest),), shares)[0]


METHODS = {
    "dqs": Blending(
        _dual,
        lambda blend, name, rest, _: blend.dual(name, rest),
        rotations=True,
        rigid_part=formulas.doubled_dual,
    ),
    "lbs": Blending(
        _linear, lambda blend, name, rest, _: blend.linear(name, rest), rotations=False
    ),
    "natural": Blending(
        _natural,
        _natural_on_tensors,
        rotations=True,
        rigid_part=lambda translation, rotation: (*translation, rotation[0]),  # the last only pads
        own_input="centres",
    ),
    "mix": Blending(
        _mixed, _mixed_on_tensors, rotations=True, has_rigid_path=False, own_input="mix"
    ),
}
"""Each `Method`, and "mix", which is what "dqs" becomes with a share for each vertex."""
METHOD_NAMES: tuple[str, ...] = get_args(Method)
NEED_CENTRES = tuple(name for name, each in METHODS.items() if each.own_input == "centres")


def deformed(
    blending: Blending, vertices: Vertices, bind_value: Callable[[str, int], Vector]
) -> Iterator[tuple[str, Vector]]:
    """Each attribute as it is to be stored. `bind_value(name, count)` reads one before morphing."""
    for name, value in blending.blend(vertices).items():
        if name != "positions":
            value = formulas.unit(value, bind_value(name, 3))
        if name == "tangents":
            sign = bind_value(name, 4)[3]
            value += (sign if vertices.rigid else sign * _handedness(vertices),)
        yield name, value


def _handedness(vertices: Vertices) -> Real:
    """-1 where the heaviest joint mirrors, else 1."""
    table = vertices.palette.normal_matrices
    return vertices.influences.heaviest(lambda look_up: look_up(table, 12)[9:10], (1.0,))[0]


def _weighted_sums(vertices: Vertices) -> tuple[Attributes, Real]:
    """The weighted sums of each attribute's images, and the factor that makes them means."""
    palette, influences, rest, rigid, *_ = vertices
    if len(rest) == 1:
        image, weight = influences.weighted_image(palette.affines, rest["positions"])
        return {"positions": image}, 1.0 / weight
    affine, weight = influences.weighted_sum(palette.affines)
    normal_matrix = affine
    if "normals" in rest and not rigid:
        normal_matrix = influences.weighted_sum(palette.normal_matrices)[0][:9]
    images = {name: _image(name, value, affine, normal_matrix) for name, value in rest.items()}
    return images, 1.0 / weight


def _rigid_sums(
    vertices: Vertices, term: Callable[[Vector, Real, Real], Vector]
) -> tuple[Vector, Vector]:
    """The blended rotation, and the sum of the four components of `term(row, weight, aligned
    weight)`. An aligned weight has the sign that puts its rotation on the side of the heaviest."""
    table, influences = vertices.palette.rigid_rows, vertices.influences
    if not influences.aligned:
        pivot = influences.heaviest(lambda look_up: look_up(table, 8)[:4], quaternion.IDENTITY)

    def add(total: Vector, weight: Real, look_up: LookUp) -> Vector:
        row, aligned = look_up(table, 8), weight
        if not influences.aligned and not isinstance(total[0], float):  # else this is the pivot
            aligned = formulas.aligned_weight(weight, row[:4], pivot)
        return vector.add(total, vector.scale(row[:4], aligned) + term(row, weight, aligned))

    sums = influences.fold(8, add)
    return sums[:4], sums[4:]


def _turned(rest: Attributes, rotation: Vector) -> Attributes:
    return {
        name: formulas.quotient_direction(formulas.carry_rigidly(value, rotation), rotation)
        for name, value in _directions(rest).items()
    }


def _directions(rest: Attributes) -> Attributes:
    return {name: value for name, value in rest.items() if name != "positions"}


def _general_dual(
    vertices: Vertices, rest: Attributes, point: Vector = ()
) -> tuple[Attributes, Vector]:
    """`rest` by dual quaternions. For a `point`, also its images' weighted sum, then the weight."""
    palette, influences = vertices.palette, vertices.influences
    table, size = palette.affines, 4 + 4 * len(rest)
    if influences.pair:
        image, weight = influences.weighted_image(table, point) if point else ((), 1.0)
        return _pair_dual(palette, *influences.pair, rest), (*image, weight)
    if not influences.aligned:
        pivot = influences.heaviest(
            lambda look_up: look_up(table, 16)[12:], quaternion.IDENTITY, is_regular
        )

    def add_aligned(total: Vector, weight: Real, look_up: LookUp) -> Vector:
        row = look_up(palette.carriers, 32 if "normals" in rest else 20)
        terms = (formulas.carried_by_row(row, name, value) for name, value in rest.items())
        return vector.add(total, vector.scale(sum(terms, row[:4]), weight))

    def add_any(total: Vector, weight: Real, look_up: LookUp) -> Vector:
        row = look_up(table, 16)
        rotation = vector.choose(is_regular(row[12:]), row[12:], pivot)
        weighted = vector.scale(rotation, formulas.aligned_weight(weight, rotation, pivot))
        normal_matrix = look_up(palette.normal_matrices, 12)[:9] if "normals" in rest else ()
        sums = vector.add(total[:4], weighted)
        for name, value in rest.items():
            image = _image(name, value, row[:12], normal_matrix)
            sums += formulas.carry(total[len(sums) :][:4], image, weighted)
        return sums

    def add(total: Vector, weight: Real, look_up: LookUp) -> Vector:
        """The blended rotation, then a numerator for each attribute."""
        look_up = cache(look_up)
        sums = (add_aligned if influences.aligned else add_any)(total[:size], weight, look_up)
        if point:
            image = matrix.transform_point(look_up(table, 16)[:12], point)
            sums += vector.add(total[size:], (*vector.scale(image, weight), weight))
        return sums

    sums = influences.fold(size + (4 if point else 0), add)
    blends = {
        name: formulas.quotient(sums[4 * k :][:4], sums[:4]) for k, name in enumerate(rest, 1)
    }
    return blends, sums[size:]


def _pair_dual(
    palette: Tables[Any], weights: Vector, look_ups: tuple[LookUp, ...], rest: Attributes
) -> Attributes:
    first, second = (look_up(palette.affines, 16) for look_up in look_ups)
    normals = [look_up(palette.normal_matrices, 12)[:9] for look_up in look_ups]
    factors, axis = formulas.pair_factors(weights, first[12:], second[12:])
    apart = vector.subtract(second[:12], first[:12]), vector.subtract(normals[1], normals[0])
    return {
        name: formulas.pair_blend(
            factors, axis, _image(name, value, first[:12], normals[0]), _image(name, value, *apart)
        )
        for name, value in rest.items()
    }


def _image(name: str, value: Vector, affine: Vector, normal_matrix: Vector) -> Vector:
    if name == "positions":
        return matrix.transform_point(affine, value)
    return matrix.transform_direction(normal_matrix if name == "normals" else affine, value)
