"""The values that a SkelAnimation plays, as `UsdSkelAnimQuery` gives them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors import checks
from versors.arrays import Floats
from versors.formats.usd import sampling
from versors.formats.usd.library import EARLIEST, Usd
from versors.rig.key_times import distinct


class Samples(NamedTuple):
    """`times` are in seconds, or None if the one value holds at all times."""

    times: Floats | None
    values: Floats


def read_together(attributes: Sequence[Any], rests: Sequence[Floats], rate: float) -> list[Samples]:
    """Wherever one of them is absent, blocked or empty, all are at `rests`. Nothing, if always."""
    pairs = list(zip(attributes, rests, strict=True))
    codes = [np.array(attribute.GetTimeSamples()) for attribute in attributes]
    found = [_read(*pair, own) for pair, own in zip(pairs, codes, strict=True)]
    if not all(given.any() for _, given in found):
        return []
    if not all(given.all() for _, given in found):
        edges = distinct(
            sampling.around_gaps(own, given, rate) if len(own) else ()
            for own, (_, given) in zip(codes, found, strict=True)
        )
        codes, found = [edges] * len(pairs), [_read(*pair, edges) for pair in pairs]
        resting = ~np.all([given for _, given in found], axis=0)
        for (values, _), rest in zip(found, rests, strict=True):
            values[resting] = rest
    return [
        Samples(own / rate if len(own) else None, values)
        for own, (values, _) in zip(codes, found, strict=True)
    ]


def _read(attribute: Any, rest: Floats, codes: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """The values at `codes`, or the only one, and which of them there are."""
    name, query, moments = attribute.GetName(), Usd.AttributeQuery(attribute), codes.tolist()
    sampling.require_room(len(codes), rest.size)
    values = np.zeros((max(len(codes), 1), *rest.shape), np.float32)
    given = np.ones(len(values), bool)
    for k, code in enumerate(moments or [EARLIEST]):
        value = query.Get(code)
        row = np.asarray(value)
        if row.shape == rest.shape and row.dtype.kind == "f":
            values[k] = row
        elif value is None or not row.size:
            given[k] = False
        else:
            place = f"{name} at time code {code:g}" if moments else name
            values[k] = checks.as_floats(row, place, rest.shape)
    checks.require(np.isfinite(values), values, name, "finite")
    return values, given
