"""One pose as a static file: world-space meshes with their materials, and no rig."""

import json
from pathlib import Path

from versors.formats.gltf.accessors import Accessors, Data, Geometry
from versors.formats.gltf.container import write_document
from versors.formats.gltf.document import Document, Json, copy_json, set_or_drop
from versors.formats.gltf.extensions import QUANTIZATION
from versors.formats.gltf.fields import Fields
from versors.formats.gltf.mesh_reader import ATTRIBUTES
from versors.formats.gltf.mesh_writer import copy_geometry, is_influence
from versors.formats.gltf.writer import Writer
from versors.rig.character import Character
from versors.rig.pose import Pose
from versors.rig.skin import Method

_APPEARANCE = ("asset", "extras", "images", "materials", "samplers", "textures")
_APPEARANCE_EXTENSIONS = ("KHR_materials_variants", "KHR_xmp_json_ld")


def write_snapshot(
    character: Character, pose: Pose, method: Method, normals: bool, path: Path
) -> None:
    writer = Writer(character.replace(clips=()))
    source, accessors = writer.document, Accessors(writer.document)
    root = Fields(source.json)
    still = _appearance(source, root, accessors)
    meshes: dict[int, Json] = {}
    for mesh in character.meshes:
        if not len(mesh.skin):
            continue
        primitive = copy_json(writer.primitives[mesh])
        primitive.pop("targets", None)
        fields = Fields(primitive, f"the mesh of nodes[{mesh.node}]", root)
        attributes, indices = accessors.geometry(fields)
        kept = {k: v for k, v in attributes.items() if k not in ATTRIBUTES and not is_influence(k)}
        deformed = mesh.deform(pose, method, normals=normals, tangents=normals)
        for name, field in ATTRIBUTES.items():
            if (rows := getattr(deformed, field)) is not None:
                kept[name] = Data(rows, fields)
        if len(mesh.triangles):
            indices = Data(mesh.outward_triangles(pose).reshape(-1, 1), fields)
            primitive.pop("mode", None)
        copy_geometry(still, primitive, Geometry(kept, indices))
        if mesh.node not in meshes:
            name = character.skeleton.names[mesh.node]
            meshes[mesh.node] = {"name": mesh.name or name, "primitives": []}
            still.add("nodes", {"name": name, "mesh": still.add("meshes", meshes[mesh.node])})
        meshes[mesh.node]["primitives"].append(primitive)
    still.json["scene"] = still.add("scenes", {"nodes": list(range(len(meshes)))})

    text = json.dumps(still.json)
    for key in ("extensionsUsed", "extensionsRequired"):
        names = [name for name in root.array(key) if name == QUANTIZATION or f'"{name}"' in text]
        set_or_drop(still.json, key, names)
    write_document(still, path)


def _appearance(source: Document, root: Fields, accessors: Accessors) -> Document:
    kept = copy_json({key: source.json[key] for key in _APPEARANCE if key in root})
    still = Document(kept, images=source.images, folder=source.folder)
    extensions = root.child("extensions").json
    set_or_drop(
        kept, "extensions", {k: extensions[k] for k in _APPEARANCE_EXTENSIONS if k in extensions}
    )
    for index, image in enumerate(root.children("images")):
        if "bufferView" in image:
            content = accessors.view(image.follow("bufferView", "bufferViews"))
            kept["images"][index]["bufferView"] = still.add_view(content)
    return still
