"""Make the tutorial's pictures: `python tools/tutorial_pictures.py mannequiny.glb`.

Needs Chromium on the PATH.
"""

import sys
import tempfile
from pathlib import Path

import versors
from versors import jobs

ROOT = Path(__file__).resolve().parent.parent


def main(source: Path) -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    from browser import Tab, chromium

    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        fixed, page = Path(folder, "fixed.glb"), Path(folder, "page.html")
        tab = Tab(browser, 1280, 720)

        def open_page(*files: Path) -> None:
            characters = map(versors.load, files)
            versors.view(*characters, titles=[file.name for file in files]).save(page)
            tab.open(page)

        def photograph(joint: str, name: str) -> None:
            tab.click(f".finding:has-text('{joint}') >> nth=0")
            tab.page.screenshot(path=ROOT / "docs" / f"tutorial-{name}.png")

        open_page(source)
        photograph("thigh.l", "collapse")

        jobs.fix_file(source, fixed)
        open_page(source, fixed)
        photograph("thigh.l", "hip")
        photograph("upperarm.r", "shoulders")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
