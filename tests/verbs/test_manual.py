import re
import shutil
import subprocess
import sys

import pytest
from command import cudiag
from support import COMMAND, ROOT

PAGE = ROOT / "docs/cudiag.1"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*"))]
GENERATED = [str(page.relative_to(ROOT)) for page in PAGES if "from `make reference`" in page.read_text()]


@pytest.mark.parametrize("name", GENERATED)
def test_the_reference_is_what_the_code_gives(name, tmp_path):
    docs = shutil.copytree(ROOT / "docs", tmp_path / "docs")
    shutil.copy(ROOT / "README.md", tmp_path)
    page = tmp_path / name
    current = page.read_text()
    emptied = re.sub(r"(Begin [\w ]+, from `make reference`.*\n)(?:(?!.*End [\w ]+\.).*\n)*", r"\1", current)
    assert emptied != current
    page.write_text(emptied)
    subprocess.run([sys.executable, ROOT / "tools/write_reference.py", COMMAND, docs], check=True)
    assert page.read_text() == current, "run `make reference`"


def test_the_man_page_has_the_version():
    assert f'"{cudiag("--version").stdout.strip()}"' in PAGE.read_text()


@pytest.mark.extended
def test_groff_has_no_warning():
    done = subprocess.run(["groff", "-man", "-ww", "-z", "-Tutf8", PAGE], capture_output=True, text=True, check=True)
    assert done.stderr == ""
