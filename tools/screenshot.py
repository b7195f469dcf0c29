"""Make docs/viewer.png: the twisting arm before and after `fix`. Needs Chromium on the PATH."""

import sys
import tempfile
from pathlib import Path

import versors
from versors.demo import twisting_arm

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    from browser import Tab, chromium

    arm = twisting_arm(170)
    page = versors.view(arm, versors.fix(arm).character, titles=["arm.glb", "arm-fixed.glb"])
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        page.save(path := Path(folder) / "arm.html")
        tab = Tab(browser, 1400, 700).open(path)
        tab.slide("time", arm.clips[0].end)
        tab.frame.evaluate("viewer.camera.orbit(-0.05, 0.04); controls.requestDraw()")
        tab.settle()
        tab.page.screenshot(path=ROOT / "docs" / "viewer.png")


if __name__ == "__main__":
    main()
