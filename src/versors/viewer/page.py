"""The page: the sources in `web/` and a scene's data, joined into one document."""

import html
import json
import os
from dataclasses import dataclass
from importlib import resources
from string import Template

from versors.formats.files import as_path, naming, replacing, suffix_of
from versors.runtime.sources import RULES_MODULE, read_script

_WRITTEN_AT_ONCE = 2**16  # characters, since encoding sets aside three bytes for each
# They share one scope, and each uses only those before it.
_SCRIPTS = (
    *("archive", "algebra", "clips", "constraints", "drivers", "rig"),
    *("palette", "gl", "deformer", "camera", "framing", "closeup", "painter", "overlay", "pane"),
    *("viewer", "elements", "captions", "results", "picture", "pointer", "keyboard"),
    *("controls", "main"),
)
_SHADERS = (
    "deform.vert",
    "deform.frag",
    "surface.vert",
    "surface.frag",
    "damage.frag",
    "wire.frag",
    "floor.vert",
    "floor.frag",
)


@dataclass(frozen=True, repr=False)
class Page:
    """A web page that needs no other file and no network. A notebook shows it inline.

    Attributes:
        html: the whole document.

    Examples:
        >>> import versors
        >>> from versors.demo import twisting_arm
        >>> versors.view(twisting_arm()).html[:15]
        '<!doctype html>'
    """

    html: str

    def __repr__(self) -> str:
        return f"<Page of {len(self.html):,} bytes>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page.

        Args:
            path: a .html file, which is replaced atomically.

        Raises:
            FileError: if it has another suffix, or cannot be written.

        Examples:
            >>> import versors
            >>> from versors.demo import twisting_arm
            >>> versors.view(twisting_arm()).save("arm.html")
        """
        target = as_path(path)
        with naming(target):
            suffix_of(target, (".html", ".htm"))
            with replacing(target) as file:
                for first in range(0, len(self.html), _WRITTEN_AT_ONCE):
                    file.write(self.html[first : first + _WRITTEN_AT_ONCE].encode())

    def _repr_html_(self) -> str:
        return (
            '<iframe title="Versors viewer" sandbox="allow-scripts allow-downloads" '
            f'style="width:100%;height:640px;border:0" srcdoc="{html.escape(self.html)}"></iframe>'
        )


def assemble(archive: list[str]) -> Page:
    """`archive` is base64, so no text from a file is ever parsed as HTML."""
    shaders = json.dumps({name: _source(f"{name}.glsl") for name in _SHADERS})
    scripts = [f"const SHADERS = {shaders};", read_script(RULES_MODULE)]
    scripts += [_source(f"{name}.js") for name in _SCRIPTS]
    before, after = (
        Template(part).substitute(style=_source("page.css"), script="\n".join(scripts))
        for part in _source("page.html").split("$archive")
    )
    return Page("".join([before, *archive, after]))


def _source(name: str) -> str:
    return (resources.files(__package__) / "web" / name).read_text("utf-8")
