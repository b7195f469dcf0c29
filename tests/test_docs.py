"""Every example in the manual runs."""

import inspect
import re
import shlex
import shutil

import pytest
from support import ROOT, run_python, uses_heavy_library

import versors

FILES = {
    "Fox.glb": "gltf/Fox.glb",
    "humanoid.glb": "gltf/mannequiny.glb",
    "walk.bvh": "bvh/cmu_12_01_walk.bvh",
    "trajectory.txt": "trajectory/fr2_desk_groundtruth.txt",
}


def python_of(text):
    return "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))


def pages_with_examples():
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        text = page.read_text("utf-8")
        if re.search("```(python|console)", text):
            marks = [pytest.mark.heavy] if uses_heavy_library(python_of(text)) else []
            yield pytest.param(page, id=page.name, marks=marks)


@pytest.mark.parametrize("page", list(pages_with_examples()))
def test_examples(page, request, tmp_path):
    text = page.read_text("utf-8")
    for name, public in FILES.items():
        if name in text:
            shutil.copy(request.getfixturevalue("shared") / public, tmp_path / name)
    script = tmp_path / "examples.py"
    script.write_text(python_of(text), "utf-8")
    run_python("-W", "error", script, cwd=tmp_path)
    for command in re.findall(r"^\$ (versors .*)", text, re.MULTILINE):
        run_python("-m", *shlex.split(command), cwd=tmp_path)


def test_the_reference_lists_every_public_name():
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    sections = {part.split("`")[1]: part for part in text.split("\n## ")[1:]}
    for module in (versors, versors.quat, versors.dualquat, versors.motion, versors.jobs):
        listed = set(re.findall(r"`(\w+)[`(]", sections[module.__name__]))
        public = {name for name in module.__all__ if not inspect.ismodule(getattr(module, name))}
        assert public - listed == set()


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
