"""The ways to blend a register of vertices between their joints.

Each takes the vertices' attributes (position, then any normal and tangent) and returns them
deformed, with the directions not yet at unit length.
"""

from collections.abc import Callable

from versors.formulas import matrix, quaternion, vector
from versors.formulas.primitives import Mask, Real, Vector
from versors.skinning import formulas
from versors.skinning.influences import Influences, LookUp
from versors.skinning.palette import COLLAPSED, Palette

Attributes = dict[str, Vector]


def blend(
    method: str,
    palette: Palette,
    influences: Influences,
    rest: Attributes,
    rigid: bool,
    dual_share: Callable[[], Real],
) -> Attributes:
    """By "lbs", "dqs" or, where the pose is not taken as `rigid`, a "mix" of the two."""
    if method == "lbs":
        images, share = _linear(palette, influences, rest, rigid)
        return images | {"positions": vector.scale(images["positions"], share)}
    if rigid:
        return rigid_dual(palette, influences, rest)
    dual = general_dual(palette, influences, rest)
    if method == "dqs":
        return dual
    images, share = _linear(palette, influences, rest, rigid)
    t = dual_share()
    return {name: vector.lerp(vector.scale(images[name], share), dual[name], t) for name in rest}


def _linear(
    palette: Palette, influences: Influences, rest: Attributes, rigid: bool
) -> tuple[Attributes, Real]:
    """The weighted sums, and the factor that makes them means."""
    affine, weight = influences.weighted_sum(palette.affines)
    normal_matrix = affine
    if "normals" in rest and not rigid:
        normal_matrix = influences.weighted_sum(palette.normal_matrices)[0][:9]
    images = {name: _image(name, value, affine, normal_matrix) for name, value in rest.items()}
    return images, 1.0 / weight


def rigid_dual(palette: Palette, influences: Influences, rest: Attributes) -> Attributes:
    table = palette.dual_quaternions
    pivot = influences.heaviest(lambda look_up: look_up(table, 8)[:4], quaternion.IDENTITY)

    def add(total: Vector, weight: Real, look_up: LookUp) -> Vector:
        row = look_up(table, 8)
        if not isinstance(total[0], float):  # else this is the pivot itself
            weight = formulas.aligned_weight(weight, row[:4], pivot)
        return vector.add(total, vector.scale(row, weight))

    blend = influences.fold(8, add)
    rotation, dual = blend[:4], blend[4:]
    return {
        name: formulas.quotient(formulas.carry_rigidly(value, rotation, dual), rotation)
        if name == "positions"
        else formulas.quotient_direction(formulas.carry_rigidly(value, rotation), rotation)
        for name, value in rest.items()
    }


def general_dual(palette: Palette, influences: Influences, rest: Attributes) -> Attributes:
    table = palette.affines
    pivot = influences.heaviest(
        lambda look_up: look_up(table, 16)[12:], quaternion.IDENTITY, _is_regular
    )

    def add(total: Vector, weight: Real, look_up: LookUp) -> Vector:
        """The blended rotation, then a numerator for each attribute."""
        row = look_up(table, 16)
        rotation = vector.choose(_is_regular(row[12:]), row[12:], pivot)
        weighted = vector.scale(rotation, formulas.aligned_weight(weight, rotation, pivot))
        normal_matrix = look_up(palette.normal_matrices, 12)[:9] if "normals" in rest else ()
        sums = vector.add(total[:4], weighted)
        for name, value in rest.items():
            image = _image(name, value, row[:12], normal_matrix)
            sums += formulas.carry(total[len(sums) :][:4], image, weighted)
        return sums

    sums = influences.fold(4 + 4 * len(rest), add)
    return {name: formulas.quotient(sums[4 * k :][:4], sums[:4]) for k, name in enumerate(rest, 1)}


def handedness(palette: Palette, influences: Influences) -> Real:
    """-1 where the heaviest joint mirrors, else 1."""
    return influences.heaviest(lambda look_up: look_up(palette.normal_matrices, 12)[9:10], (1.0,))[
        0
    ]


def _is_regular(rotation: Vector) -> Mask:
    return rotation[0] < COLLAPSED


def _image(name: str, value: Vector, affine: Vector, normal_matrix: Vector) -> Vector:
    if name == "positions":
        return matrix.transform_point(affine, value)
    return matrix.transform_direction(normal_matrix if name == "normals" else affine, value)
