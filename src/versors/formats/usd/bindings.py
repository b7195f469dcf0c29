"""What a prim has or inherits of UsdSkel's properties, by the rules of `UsdSkelCache`."""

from typing import Any

from versors.formats.usd.library import EARLIEST, UsdGeom, UsdSkel

Bindings = dict[str, Any]
"""Properties by name, and these marks: "in a root", "skinnable", "hidden", and "switches" for the
visibility attributes that change."""

_ATTRIBUTES = (
    "skel:joints",
    "primvars:skel:jointIndices",
    "primvars:skel:jointWeights",
    "primvars:skel:geomBindTransform",
    "primvars:skel:skinningMethod",
)
_RELATIONSHIPS = ("skel:skeleton", "skel:animationSource")
_ENTER_A_ROOT = ("skel:animationSource", "hidden", "switches")


def bindings_of(prim: Any, inherited: Bindings) -> Bindings:
    if "in a root" in inherited and ("skinnable" in inherited or not prim.IsA(UsdGeom.Imageable)):
        inherited = _outside_a_root(inherited)
    own: Bindings = {}
    if prim.IsA(UsdSkel.Root):
        inherited = inherited if "in a root" in inherited else _outside_a_root(inherited)
        own["in a root"] = True
    elif UsdSkel.IsSkinnablePrim(prim):
        own["skinnable"] = True
    authored = set(prim.GetAuthoredPropertyNames())
    if prim.HasAPI(UsdSkel.BindingAPI):
        own |= _properties(prim, authored)
    if authored & {"purpose", "visibility"} and (shown := UsdGeom.Imageable(prim)):
        visibility = shown.GetVisibilityAttr()
        if changes := visibility.ValueMightBeTimeVarying():
            own["switches"] = (*inherited.get("switches", ()), visibility)
        never = not changes and visibility.Get(EARLIEST) == "invisible"
        if never or shown.GetPurposeAttr().Get() in ("guide", "proxy"):
            own["hidden"] = True
    return inherited | own if own else inherited


def lacks_api(prim: Any) -> bool:
    """Whether it has bindings that count for nothing without SkelBindingAPI."""
    if prim.HasAPI(UsdSkel.BindingAPI):
        return False
    authored = set(prim.GetAuthoredPropertyNames())
    return "skel:blendShapes" in authored or bool(_properties(prim, authored))


def _properties(prim: Any, authored: set[str]) -> Bindings:
    found = {}
    for name in authored.intersection(_ATTRIBUTES):
        if (attribute := prim.GetAttribute(name)) and attribute.HasAuthoredValue():
            found[name] = attribute
    for name in authored.intersection(_RELATIONSHIPS):
        if (relationship := prim.GetRelationship(name)) and relationship.HasAuthoredTargets():
            found[name] = relationship
    return found


def _outside_a_root(bindings: Bindings) -> Bindings:
    return {name: bindings[name] for name in _ENTER_A_ROOT if name in bindings}
