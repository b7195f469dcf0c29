"""Run by Blender's Python. Imports a GLB and exports it, with the default settings.

Arguments: the input, the output, and any of the exporter's options to turn on.
"""

import sys

import bpy

source, output, *options = sys.argv[1:]
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.import_scene.gltf(filepath=source)
bpy.ops.export_scene.gltf(filepath=output, **dict.fromkeys(options, True))
