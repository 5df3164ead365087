"""make install and make uninstall."""

import os
import subprocess

import pytest
from support import ROOT, SIMULATED, compile_c, make, run

LMOD = "/usr/share/lmod/lmod/init/bash"


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is used where DESTDIR put it, so nothing in it may depend on PREFIX."""
    root = tmp_path_factory.mktemp("root")
    make("install", f"DESTDIR={root}", "PREFIX=/opt/cudiag")
    return root / "opt/cudiag"


@pytest.fixture(scope="module")
def version(prefix):
    return subprocess.check_output([prefix / "bin/cudiag", "--version"], text=True).split()[1]


def test_what_is_installed(prefix, version):
    assert files_under(prefix) == [
        "bin/cudiag",
        "include/cudiag.h",
        "lib/libcudiag.so",
        "lib/pkgconfig/cudiag.pc",
        "share/doc/cudiag/LICENSE",
        "share/doc/cudiag/LICENSE.cJSON",
        "share/doc/cudiag/LICENSE.libiberty",
        "share/doc/cudiag/LICENSE.zlib",
        "share/man/man1/cudiag.1",
        f"share/modulefiles/cudiag/{version}.lua",
    ]


def test_the_library_loads_by_its_bare_name(prefix, tmp_path):
    libraries = [SIMULATED / "libcublas.so.12", SIMULATED / "libcudart.so.12"]
    example = compile_c(tmp_path / "example", ROOT / "examples/create_in_capture.c", *libraries)
    outcome = run([example], tmp_path, shim="libcudiag.so", LD_LIBRARY_PATH=f"{prefix}/lib:{SIMULATED}")
    assert outcome.printed == ["error[graph-capture]"]
    assert "after    capturing the first step" in outcome.stderr


def test_the_command_finds_its_library_through_a_link(prefix, tmp_path):
    (tmp_path / "cudiag").symlink_to(prefix / "bin/cudiag")
    assert run(["./cudiag", "lib"], tmp_path, shim=None).stdout == f"{prefix}/lib/libcudiag.so\n"


def test_the_command_says_that_its_library_is_gone(prefix, tmp_path):
    os.link(prefix / "bin/cudiag", tmp_path / "cudiag")
    outcome = run(["./cudiag", "lib"], tmp_path, shim=None)
    assert (outcome.status, outcome.stdout) == (1, "")
    assert "libcudiag.so is neither in" in outcome.stderr


@pytest.mark.extended
def test_pkg_config(prefix, version, tmp_path):
    def ask(option):
        return run(["pkg-config", option, "cudiag"], tmp_path, shim=None, PKG_CONFIG_PATH=prefix / "lib/pkgconfig")

    assert ask("--modversion").stdout == f"{version}\n"
    assert os.path.samefile(ask("--cflags").stdout.strip().removeprefix("-I"), prefix / "include")
    assert os.path.samefile(ask("--variable=preload").stdout.strip(), prefix / "lib/libcudiag.so")


@pytest.mark.extended
@pytest.mark.skipif(not os.path.exists(LMOD), reason="needs Lmod")
def test_lmod(prefix, tmp_path):
    script = f""". {LMOD} && module use {prefix}/share/modulefiles && module load cudiag &&
                 cudiag lib && LD_PRELOAD=libcudiag.so cat /proc/self/maps"""
    outcome = run(["bash", "-c", script], tmp_path, shim=None, HOME=tmp_path)
    path, maps = outcome.stdout.split("\n", 1)
    assert path == f"{prefix}/lib/libcudiag.so"
    assert path in maps


def test_uninstall_leaves_only_what_was_there(tmp_path):
    places = [f"DESTDIR={tmp_path}/a root", "PREFIX=/usr"]
    make("install", *places)
    (tmp_path / "a root/usr/lib/libother.so").touch()
    make("uninstall", *places)
    assert files_under(tmp_path) == ["a root/usr/lib/libother.so"]
    assert not list(tmp_path.rglob("cudiag*"))
