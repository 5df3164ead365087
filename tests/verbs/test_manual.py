import re
import subprocess

import pytest
from command import cudiag
from support import ROOT

PAGE = ROOT / "docs/cudiag.1"
TEXT = PAGE.read_text().replace("\\-", "-")


def options_in(text):
    return set(re.findall(r"--[a-z][a-z-]+", text))


def test_it_has_every_verb_with_its_options():
    verbs = re.findall(r"^  (\w+) ", cudiag("--help").stdout, re.MULTILINE)
    sections = dict(re.findall(r"^\.SS cudiag (\w+)(.*?)(?=^\.S[SH])", TEXT, re.MULTILINE | re.DOTALL))
    assert list(sections) == verbs
    for verb in verbs:
        assert options_in(sections[verb]) == options_in(cudiag(verb, "--help").stdout), verb


def test_it_has_every_setting_and_the_version():
    source = "".join(path.read_text() for path in (ROOT / "core/base").glob("settings.[ch]"))
    settings = set(re.findall(r'"(CUDIAG_\w+)"', source))
    assert set(re.findall(r"CUDIAG_\w+", TEXT)) == settings
    assert f'"{cudiag("--version").stdout.strip()}"' in TEXT


@pytest.mark.extended
def test_groff_has_no_warning():
    done = subprocess.run(["groff", "-man", "-ww", "-z", "-Tutf8", PAGE], capture_output=True, text=True, check=True)
    assert done.stderr == ""
