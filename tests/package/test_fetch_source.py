"""A dependency's source is taken only as it was pinned, from whichever archive has it."""

import hashlib
import io
import os
import subprocess
import tarfile

import pytest
from support import ROOT

PINNED = {"LICENSE": b"free\n", "src/a.c": b"int a;\n"}
CHECKSUM = hashlib.sha256(b"".join(PINNED.values())).hexdigest()


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    """Stands in for apt's list of mirrors and for curl, which here copies a file."""
    programs = {
        "apt-get": f"echo file://{tmp_path}/debian/",
        "curl": 'shift $(($# - 2)); cp "${2#file://}" "$1"',
        "wget": "exit 1",
    }
    (tmp_path / "bin").mkdir()
    for name, script in programs.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")


def archive(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, f"w:{path.suffix[1:]}") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(f"thing-1.0/{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return f"file://{path}"


def fetch(folder, *archives):
    command = [ROOT / "tools/fetch-source.sh", folder, "thing", "1.0", CHECKSUM, " ".join(PINNED), *archives]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_path_in_the_pool_is_taken_from_apts_mirror_and_only_once(tmp_path):
    archive(tmp_path / "debian/pool/thing.tar.gz", {**PINNED, "README": b"not asked for"})
    assert fetch(tmp_path / "thing", "pool/thing.tar.gz").returncode == 0
    assert files_in(tmp_path / "thing") == PINNED
    assert fetch(tmp_path / "thing").returncode == 0


def test_another_version_is_replaced_from_the_first_archive_that_is_right(tmp_path):
    (tmp_path / "thing").mkdir()
    (tmp_path / "thing/LICENSE").write_text("older")
    changed = archive(tmp_path / "changed.tar.gz", {**PINNED, "src/a.c": b"int b;\n"})
    assert fetch(tmp_path / "thing", "pool/gone", changed, archive(tmp_path / "right.tar.gz", PINNED)).returncode == 0
    assert files_in(tmp_path / "thing") == PINNED


@pytest.mark.extended
def test_apt_stands_in_for_a_missing_xz(tmp_path):
    (tmp_path / "bin/xz").symlink_to("/bin/false")
    assert fetch(tmp_path / "thing", archive(tmp_path / "thing.tar.xz", PINNED)).returncode == 0
    assert files_in(tmp_path / "thing") == PINNED


def test_each_archive_that_would_not_do_is_named_with_the_reason(tmp_path):
    changed = archive(tmp_path / "changed.tar.gz", {**PINNED, "src/a.c": b"int b;\n"})
    lacking = archive(tmp_path / "lacking.tar.gz", {"LICENSE": b"free\n"})
    done = fetch(tmp_path / "thing", "pool/gone", changed, lacking)
    assert (done.returncode, files_in(tmp_path / "thing")) == (1, {})
    for words in [
        "Could not fetch thing 1.0.",
        "pool/gone: the download failed",
        "changed.tar.gz: its files do not have the pinned checksum",
        "lacking.tar.gz: it can't be unpacked",
        "make THING_DIR=",
    ]:
        assert words in done.stderr
