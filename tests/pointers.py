"""Small glTF files with channels of `KHR_animation_pointer`."""

from models import Model

POINTER = "KHR_animation_pointer"


class PointingModel(Model):
    def point(self, pointer, times, values, interpolation="LINEAR", kind="f4"):
        animation = self.json["animations"][0]
        target = {"path": "pointer", "extensions": {POINTER: {"pointer": pointer}}}
        animation["channels"].append({"sampler": len(animation["samplers"]), "target": target})
        keys = {"input": self.add(times), "output": self.add(values, kind)}
        animation["samplers"].append(keys | {"interpolation": interpolation})
        self.json["extensionsUsed"] = sorted({*self.json.get("extensionsUsed", []), POINTER})
