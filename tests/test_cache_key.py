"""A kernel's cache key covers every source that it can reach."""

import importlib.util
from pathlib import Path

import grimp

from versors.engine import cache


def test_the_imports_found_are_those_of_the_real_graph():
    graph = grimp.build_graph("versors", cache_dir=None)
    files = {name: Path(importlib.util.find_spec(name).origin) for name in graph.modules}
    assert len(files) > 200
    for name, file in files.items():
        upstream = {files[other] for other in graph.find_upstream_modules(name)}
        assert upstream <= cache.reachable(file), name
