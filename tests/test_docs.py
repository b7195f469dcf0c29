"""Every example in the manual runs, and its site builds with every public name."""

import re
import shlex
import shutil
from importlib.util import find_spec
from inspect import ismodule

import pytest
from support import ROOT, need, run_python, uses_heavy_library
from test_reference import EXPORTS, entries

FILES = {
    "Fox.glb": "gltf/Fox.glb",
    "humanoid.glb": "gltf/mannequiny.glb",
    "mannequiny.glb": "gltf/mannequiny.glb",
    "walk.bvh": "bvh/cmu_12_01_walk.bvh",
    "trajectory.txt": "trajectory/fr2_desk_groundtruth.txt",
}


def python_of(text):
    return "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))


def wording(output):
    """Without numbers, in which a fit differs between processors, and without spacing."""
    return " ".join(re.sub(r"\d+(\.\d+)?", "#", output).replace("─", "").split())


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
    for command, shown in re.findall(r"^\$ (versors .*)\n((?:(?![$`]).*\n)*)", text, re.MULTILINE):
        printed = run_python("-m", *shlex.split(command), cwd=tmp_path, COLUMNS=100).stdout
        for part in re.split(r"^\.\.\.$", shown, flags=re.MULTILINE):
            assert wording(part) in wording(printed)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The text of each built page. The build is strict, so it also checks links and anchors."""
    need(find_spec("mkdocs"), "needs the docs extra")
    folder = tmp_path_factory.mktemp("site")
    run_python("-m", "mkdocs", "build", "--site-dir", folder, cwd=ROOT)
    return [page.read_text("utf-8") for page in folder.rglob("*.html")]


def test_the_site_documents_every_public_name(site):
    """Only an object with a docstring gets a heading."""
    headings = {name for page in site for name in re.findall(r'<h\d id="([\w.]+)"', page)}
    exported = {f"{module}.{name}" for module, name, value in EXPORTS if not ismodule(value)}
    with_members = {entry.name for entry in entries("versors") if callable(entry.value)}
    assert (exported | with_members) - headings == set()


def test_the_site_loads_nothing_from_a_network(site):
    remote = r'<(?:script|link|img)\b[^>]* (?:src|href)="((?:https?:)?//[^"]*)'
    assert {url for page in site for url in re.findall(remote, page)} == set()


def test_the_readme_lists_the_pages_as_the_site_does():
    navigation = (ROOT / "mkdocs.yml").read_text("utf-8").split("\nnav:")[1]
    pages = re.findall(r"\S+\.md", navigation)
    manual = (ROOT / "README.md").read_text("utf-8").split("## Manual")[1]
    assert re.findall(r"\]\(docs/(.*?)\)", manual) == [
        page for page in pages if "/" not in page or page == "reference/index.md"
    ]


def test_the_links_of_the_readme_lead_somewhere():
    for target in re.findall(r"\]\(([^)#:]+)[)#]", (ROOT / "README.md").read_text("utf-8")):
        assert (ROOT / target).exists(), target


def test_the_files_that_the_architecture_names_exist():
    text = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    named = set(re.findall(r"`([\w/]+(?:/|\.py))`", text)) - {"src/versors/"}
    assert {path for path in named if not any((ROOT / "src").rglob(path))} == set()
