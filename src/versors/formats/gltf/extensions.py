"""Which documents we can read correctly."""

from versors.formats.gltf.document import DRACO, MESHOPT
from versors.formats.gltf.fields import Fields

POINTER = "KHR_animation_pointer"
VISIBILITY = "KHR_node_visibility"
QUANTIZATION = "KHR_mesh_quantization"

_IMPLEMENTED = {DRACO, *MESHOPT, POINTER, QUANTIZATION, VISIBILITY}
_MATERIALS = (
    "anisotropy clearcoat diffuse_transmission dispersion emissive_strength ior iridescence "
    "pbrSpecularGlossiness sheen specular transmission unlit variants volume"
)
# These move no vertex of a clip, so keeping them on save is all that they need.
_HARMLESS = {
    *(f"KHR_materials_{name}" for name in _MATERIALS.split()),
    *(f"KHR_node_{name}" for name in ("hoverability", "selectability")),
    *(f"EXT_texture_{name}" for name in ("astc", "avif", "webp")),
    *("KHR_texture_basisu", "KHR_texture_transform", "MSFT_texture_dds"),
    *("KHR_lights_punctual", "EXT_lights_ies", "EXT_lights_image_based"),
    *("KHR_technique_webgl", "KHR_techniques_webgl", "KHR_xmp_json_ld", "GODOT_single_root"),
    *("VRM", "VRMC_vrm", "VRMC_materials_mtoon", "VRMC_springBone", "VRMC_node_constraint"),
}


def require_supported(root: Fields) -> None:
    asset = root.child("asset")
    version, least = asset.text("version"), asset.text("minVersion")
    if version is None or version.split(".")[0] != "2":
        raise asset.error(f"the glTF version must be 2.x, got {version!r}")
    if least not in (None, "2.0"):
        raise asset.error(f"the file needs glTF {least!r}, and only 2.0 is read")
    for name in root.array("extensionsRequired"):
        if str(name) not in _IMPLEMENTED | _HARMLESS:
            raise root.error(f"extensionsRequired lists {name!r}, which is not supported")
