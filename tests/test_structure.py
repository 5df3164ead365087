"""Which folder may use which, by what its files include and by what their objects link."""

import functools
import graphlib
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from support import BUILD, ROOT

PARTS = ("core", "shim", "cli")
SOURCES = [
    path.relative_to(ROOT) for part in PARTS for path in sorted((ROOT / part).rglob("*.*")) if path.suffix != ".mk"
]
OBJECTS = {str(BUILD / f"objects/{source}.o"): source for source in SOURCES if source.suffix in (".c", ".S")}


@functools.cache
def includes():
    """Each file, with the name of each header that it includes."""
    pattern = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)
    return [(source, name) for source in SOURCES for name in pattern.findall((ROOT / source).read_text())]


@functools.cache
def symbols():
    """Each file, with the name, the class and the section of each symbol in its object."""
    table = subprocess.check_output(["nm", "--print-file-name", "--format=sysv", *OBJECTS], text=True)
    rows = re.findall(r"^(.+?\.o):(\S+?) *\|.*?\| *(\w) *\|.*\|(.*)$", table, re.MULTILINE)
    return [(OBJECTS[path], name, kind, section) for path, name, kind, section in rows]


@functools.cache
def uses():
    """Each file, with each other file that it includes or links."""
    pairs = set()
    for source, name in includes():
        headers = [(ROOT / folder / name).resolve() for folder in (source.parent, *PARTS)]
        pairs |= {(source, header.relative_to(ROOT)) for header in headers if header.is_file()}
    definers = {name: source for source, name, kind, _ in symbols() if kind.isupper() and kind != "U"}
    return pairs | {(source, definers[name]) for source, name, kind, _ in symbols() if kind == "U" and name in definers}


@pytest.mark.parametrize("part", PARTS)
def test_a_part_uses_only_itself_and_core(part):
    own = [(user, used) for user, used in uses() if user.parts[0] == part]
    assert own
    assert [f"{user} uses {used}" for user, used in own if used.parts[0] not in (part, "core")] == []


def test_no_folders_depend_on_each_other_in_a_circle():
    graph = defaultdict(set)
    for user, used in uses():
        if user.parent != used.parent:
            graph[user.parent].add(used.parent)
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index(Path("core/base")) < order.index(Path("shim/intercept"))


def test_only_the_model_looks_into_json():
    including = {source.parent for source, name in includes() if name.endswith(("cJSON.h", "model/tree.h"))}
    linking = {source.parent for source, name, *_ in symbols() if name.startswith("cJSON_")}
    assert including == linking == {Path("core/model")}


def test_core_has_no_writable_static_data_but_the_arena():
    writable = re.compile(r"\.t?bss|\.t?data(?!\.rel\.ro)|\*COM\*")
    data = [
        (source, name)
        for source, name, _, section in symbols()
        if source.parts[0] == "core" and writable.match(section)
    ]
    assert {source for source, _ in data} == {Path("core/base/arena.c")}, data
