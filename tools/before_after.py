"""Make docs/before-after.png: a character in hard poses, as three.js plays it before and after
`fix`. Needs the shared test files, Chromium on the PATH, and `npm install --prefix tests/node`.
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import versors
from versors import motion

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared" / "data"


class Shot(NamedTuple):
    name: str
    clip: int
    time: float
    joints: tuple[str, ...]  # the camera looks at their middle
    offset: tuple[float, float, float]  # and stands this far from there


def render(characters, shots, path, size=(400, 400), clay=False):
    """A row for each of `characters`, by its label, and a column for each shot."""
    sys.path.insert(0, str(ROOT / "tests"))
    from browser import chromium

    first, views = next(iter(characters.values())), []
    for shot in shots:
        nodes = [first.names.index(joint) for joint in shot.joints]
        focus = first.pose(shot.clip, shot.time).world[nodes, :3, 3].mean(axis=0)
        views.append(
            shot._asdict() | {"focus": focus.tolist(), "eye": (focus + shot.offset).tolist()}
        )
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        roots = {"tools": ROOT / "tools", "three": ROOT / "tests/node/node_modules/three"}
        roots["files"] = Path(folder)
        for k, character in enumerate(characters.values()):
            character.save(roots["files"] / f"{k}.glb")

        def serve(route):
            root, _, rest = urlsplit(route.request.url).path[1:].partition("/")
            route.fulfill(path=roots[root] / rest) if root in roots else route.abort()

        page = browser.new_page(offline=True)
        page.route("http://localhost/**", serve)  # answered here, with no connection
        page.goto("http://localhost/tools/before_after.html")
        files = [(f"/files/{k}.glb", label) for k, label in enumerate(characters)]
        given = {"files": files, "shots": views, "width": size[0], "height": size[1], "clay": clay}
        page.evaluate("draw", given)
        page.locator("body").screenshot(path=path)


def main():
    sintel = versors.load(DATA / "characters" / "sintel.glb")
    library = versors.load(
        DATA / "gltf/UniversalAnimationLibrary/AnimationLibrary_Godot_Standard.gltf"
    )
    clips = {c.name: motion.retarget(library.skeleton, c, sintel.skeleton) for c in library.clips}
    fixed = versors.fix(sintel, clips=clips.values()).character
    shown = [clips["Sword_Attack"], clips["Crouch_Idle_Loop"]]
    shots = [
        Shot("sword swing", 0, 0.3, ("upperarm_r", "lowerarm_r"), (-1.5, 0.3, 1.6)),
        Shot("its elbow", 0, 0.3, ("lowerarm_r",), (-0.5, 0.15, 0.6)),
        Shot("crouch", 1, 0.5, ("thigh_l", "calf_l"), (2.2, 0.3, -0.5)),
    ]
    rows = {"Before": sintel.replace(clips=shown), "After": fixed.replace(clips=shown)}
    render(rows, shots, ROOT / "docs" / "before-after.png", (400, 300))


if __name__ == "__main__":
    main()
