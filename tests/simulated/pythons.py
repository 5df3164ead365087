"""The interpreters on which the reader of frames is tested: the running one, and those of `make pythons`."""

import re
import sys

import pytest
from support import BUILD, ROOT

RULES = (ROOT / "tools/pythons.mk").read_text()
RELEASES = re.search(r"^PYTHON_RELEASES := (.*)", RULES, re.MULTILINE)[1].split()
RELEASES_WITH_GREENLET = re.findall(r"^PACKAGES_(\S+) := greenlet", RULES, re.MULTILINE)


def executable(release):
    return BUILD / "pythons" / release / "bin/python3"


def fetched(releases):
    return [pytest.param(executable(release), id=release, marks=pytest.mark.extended) for release in releases]


EVERY_PYTHON = [pytest.param(sys.executable, id="current"), *fetched(RELEASES)]
