"""Run by Blender's Python. Turns a fixed file's rules into drivers, as docs/helper-bones.md says.

Arguments: a .gltf file, times in its first clip, and a JSON file to write. That gets the world
positions of the vertices at each time, and what Blender says of each driver.
"""

import json
import sys
from pathlib import Path

import bpy

PATHS = {"translation": "location", "rotation": "rotation_quaternion", "scale": "scale"}
SQUARES = ("x*x", "x*y", "x*z", "y*y", "y*z", "z*z")

source, *times, output = sys.argv[1:]
document = json.loads(Path(source).read_text("utf-8"))
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.context.preferences.filepaths.use_scripts_auto_execute = False
bpy.ops.import_scene.gltf(filepath=source)
scene = bpy.context.scene
(armature,) = (each for each in scene.objects if each.type == "ARMATURE")
meshes = [each for each in scene.objects if each.find_armature()]
drivers = []


def weighted_terms(gains):
    squares = "".join(f"{gain:+}*{term}" for gain, term in zip(gains, SQUARES, strict=False))
    linear = "".join(f"{gain:+}*{axis}" for gain, axis in zip(gains[6:], "xyz", strict=True))
    return f"{squares}+w*pow(x*x+y*y+z*z,1.5)*({linear})"


def follow(curve, bone, expression):
    """A bone's pose is its turn since the bind pose, which is all that a rule reads."""
    for axis in "wxyz":
        variable = curve.driver.variables.new()
        variable.name, variable.type = axis, "TRANSFORMS"
        target = variable.targets[0]
        target.id, target.bone_target, target.transform_space = armature, bone, "LOCAL_SPACE"
        target.rotation_mode, target.transform_type = "QUATERNION", f"ROT_{axis.upper()}"
    curve.driver.expression = expression
    drivers.append((curve.driver, expression))


def drive_helper(bone, rule):
    curves = armature.animation_data.action.fcurves
    for curve in [each for each in curves if f'"{bone.name}"' in each.data_path]:
        curves.remove(curve)
    bone.rotation_quaternion = 1, 0, 0, 0
    for path, rows in rule["gains"].items():
        for axis, gains in enumerate(rows):
            value = weighted_terms(gains)
            curve = bone.driver_add(PATHS[path], axis + (path == "rotation"))
            expression = f"clamp(1{value},0.25,3)" if path == "scale" else value
            follow(curve, rule["source"]["name"], expression)


def drive_corrective(key, number, rule):
    """Each joint's part goes through a custom property, since an expression holds 255 letters."""
    key.slider_min, key.slider_max = -10, 10
    total = key.driver_add("value").driver
    total.type = "SUM"
    for k, part in enumerate(rule["drivers"]):
        if (name := f"corrective_{number}_{k}") not in armature:
            armature[name] = 0.0
            curve = armature.driver_add(f'["{name}"]')
            follow(curve, part["source"]["name"], weighted_terms(part["gains"][number]))
        target = total.variables.new().targets[0]
        target.id, target.data_path = armature, f'["{name}"]'


for node in document["nodes"]:
    rules = node.get("extras", {}).get("versors", {})
    if "helper" in rules:
        drive_helper(armature.pose.bones[node["name"]], rules["helper"])
    for mesh in meshes if (correctives := rules.get("correctives")) else ():
        mesh.data.shape_keys.animation_data_clear()
        for number, key in enumerate(mesh.data.shape_keys.key_blocks[-correctives["count"] :]):
            drive_corrective(key, number, correctives)

frames = []
for time in times:
    whole, part = divmod(float(time) * scene.render.fps, 1)
    scene.frame_set(int(whole), subframe=part)
    posed = (mesh.evaluated_get(bpy.context.evaluated_depsgraph_get()) for mesh in meshes)
    points = (each.matrix_world @ vertex.co for each in posed for vertex in each.data.vertices)
    frames.append([[x, z, -y] for x, y, z in points])
states = [
    {"simple": d.is_simple_expression, "valid": d.is_valid, "whole": d.expression == expression}
    for d, expression in drivers
]
Path(output).write_text(json.dumps({"frames": frames, "drivers": states}))
