"""Make docs/viewer.png, a character's worst joint before and after `fix`.

Run `python tools/screenshot.py mannequiny.glb`, with Chromium on the PATH.
"""

import sys
import tempfile
from pathlib import Path

import versors

ROOT = Path(__file__).resolve().parent.parent


def main(source: Path) -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    from browser import Tab, chromium

    character = versors.load(source)
    fixed = versors.fix(character).character
    page = versors.view(character, fixed, titles=[source.name, "fixed.glb"])
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        page.save(path := Path(folder) / "page.html")
        tab = Tab(browser, 1400, 780).open(path)
        tab.click(".finding >> nth=0")
        tab.page.screenshot(path=ROOT / "docs" / "viewer.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
