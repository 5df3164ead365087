"""The causes' pages are written once, beside their rules."""

import subprocess

from support import BUILD, ROOT


def test_the_page_of_causes_is_current():
    generated = subprocess.check_output([BUILD / "tools/write_causes"], text=True)
    assert (ROOT / "docs/causes.md").read_text() == generated, "run `make docs`"


def test_the_library_carries_no_page():
    sentence = b"Installing the CUDA toolkit won't help"
    assert sentence in (BUILD / "cudiag").read_bytes()
    assert sentence not in (BUILD / "libcudiag.so").read_bytes()
