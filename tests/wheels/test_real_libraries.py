"""NVIDIA's own libraries, which fail for real when they are mismatched or have no driver."""

import re
import sys
from pathlib import Path

import pytest
from support import WHEELS, compile_c, functions_in, run

NVIDIA = WHEELS / "cuda12/nvidia"
CUSOLVER = NVIDIA / "cusolver/lib/libcusolver.so.11"
CUBLAS = NVIDIA / "cublas/lib/libcublas.so.12"
STALE_NVJITLINK = WHEELS / "stale-nvjitlink/nvidia/nvjitlink/lib"
STALE_CUBLAS = WHEELS / "stale-cublas/nvidia/cublas/lib"
PROGRAM = Path(__file__).with_name("call_library.py")


def call(library, function, folder, **variables):
    """Runs the program under the shim, and checks that it ends as it does without."""
    bare = run([sys.executable, PROGRAM, library, function], folder, shim=None, **variables)
    outcome = run([sys.executable, PROGRAM, library, function], folder, **variables)
    assert outcome.status == bare.status
    assert re.sub(r"(?m)^cudiag:.*\n(?:  .*\n)*?  log .*\n", "", outcome.stderr) == bare.stderr
    return outcome


def message(outcome):
    return outcome.stderr[: outcome.stderr.index("  log ")]


@pytest.fixture(scope="module")
def stub_folder(tmp_path_factory):
    """The toolkit's stub is in no wheel. Like it, this answers every call with CUDA_ERROR_STUB_LIBRARY."""
    folder = tmp_path_factory.mktemp("stubs")
    (folder / "stub.c").write_text("".join(f"int {name}(void) {{ return 34; }}\n" for name in functions_in("driver")))
    compile_c(folder / "libcuda.so.1", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", folder / "stub.c")
    return folder


@pytest.fixture
def without_driver(programs):
    return {"LD_AUDIT": programs.hide_system}


def test_stale_nvjitlink_first_on_the_path(tmp_path):
    outcome = call(CUSOLVER, "cusolverDnCreate", tmp_path, LD_LIBRARY_PATH=STALE_NVJITLINK)
    assert (
        message(outcome)
        == f"""\
cudiag: warning[library-mismatch]: libcusparse.so.12 can't load, because the libnvJitLink.so.12 that comes first is \
from another release
  at       {PROGRAM}:6 in <module>: library = ctypes.CDLL(sys.argv[1])
  load     {CUSOLVER}
  loader   {CUSOLVER.parent}/../../cusparse/lib/libcusparse.so.12: undefined symbol: \
__nvJitLinkGetErrorLogSize_12_9, version libnvJitLink.so.12
  stale    {STALE_NVJITLINK}/libnvJitLink.so.12 (nvidia-nvjitlink-cu12==12.8.93)
           lacks __nvJitLinkGetErrorLogSize_12_9
           comes from the LD_LIBRARY_PATH entry {STALE_NVJITLINK}
  good     {NVIDIA}/nvjitlink/lib/libnvJitLink.so.12 (nvidia-nvjitlink-cu12==12.9.86)
  fix      Take {STALE_NVJITLINK} out of LD_LIBRARY_PATH.
           Or put {NVIDIA}/nvjitlink/lib before it.
"""
    )


def test_stale_cublas_from_a_module(tmp_path):
    entry = tmp_path / "apps/cuDNN/9.1.0/lib"
    entry.parent.mkdir(parents=True)
    entry.symlink_to(STALE_CUBLAS)
    variables = {"LD_LIBRARY_PATH": f"/nowhere:{entry}", "LOADEDMODULES": "gcc/12.2:cudnn/9.1.0"}
    outcome = call(CUSOLVER, "cusolverDnCreate", tmp_path, **variables)
    assert (
        message(outcome)
        == f"""\
cudiag: warning[library-mismatch]: libcusolver.so.11 can't load, because the libcublas.so.12 that comes first is \
from another release
  at       {PROGRAM}:6 in <module>: library = ctypes.CDLL(sys.argv[1])
  load     {CUSOLVER}
  loader   {CUSOLVER}: undefined symbol: cublasSetEnvironmentMode, version libcublas.so.12
  stale    {entry}/libcublas.so.12
           lacks cublasSetEnvironmentMode
           comes from the LD_LIBRARY_PATH entry {entry}, which matches the module cudnn/9.1.0
  good     {CUBLAS} (nvidia-cublas-cu12==12.9.1.4)
  fix      Take {entry} out of LD_LIBRARY_PATH:
           module unload cudnn/9.1.0.
           Or put {CUBLAS.parent} before it.
"""
    )


def test_stale_cublas_from_an_earlier_import(tmp_path):
    stale = STALE_CUBLAS / "libcublas.so.12"
    script = f"import ctypes; ctypes.CDLL('{stale}'); ctypes.CDLL('{CUSOLVER}')"
    outcome = run([sys.executable, "-c", script], tmp_path)
    assert outcome.printed == ["warning[library-mismatch]"]
    assert f"stale    {stale} (nvidia-cublas-cu12==12.8.4.1)" in outcome.stderr
    assert "was loaded earlier" in outcome.stderr
    assert f"good     {CUBLAS} " in outcome.stderr


def test_the_fix_that_is_given_works(tmp_path):
    command = [sys.executable, "-c", f"import ctypes; ctypes.CDLL('{CUSOLVER}')"]
    outcome = run(command, tmp_path, LD_LIBRARY_PATH=f"{CUBLAS.parent}:{STALE_CUBLAS}")
    assert (outcome.status, outcome.stderr, outcome.logs) == (0, "", [])


@pytest.mark.parametrize(("library", "function"), [(CUBLAS, "cublasCreate_v2"), (CUSOLVER, "cusolverDnCreate")])
def test_no_driver(library, function, tmp_path, without_driver):
    outcome = call(library, function, tmp_path, **without_driver)
    assert outcome.printed == ["error[driver-absent]"]
    assert outcome.of_type("failure")[0]["call"]["function"] == function


def test_stub_driver(tmp_path, stub_folder):
    outcome = call(CUBLAS, "cublasCreate_v2", tmp_path, LD_LIBRARY_PATH=stub_folder)
    assert outcome.printed == ["error[driver-stub]"]
    assert f"Take {stub_folder} out of LD_LIBRARY_PATH" in outcome.stderr
    libraries = {library["name"]: library for library in outcome.of_type("failure")[0]["facts"]["libraries"]}
    assert libraries["libcublas.so.12"]["reported_version"] == "12.9.1"
    assert libraries["libcublasLt.so.12"]["reported_version"] == "12.9.1"


def test_asking_whether_there_is_a_gpu_is_no_failure(tmp_path, without_driver):
    runtime = NVIDIA / "cuda_runtime/lib/libcudart.so.12"
    script = f"from ctypes import *; print(CDLL('{runtime}').cudaGetDeviceCount(byref(c_int())))"
    outcome = run([sys.executable, "-c", script], tmp_path, **without_driver)
    assert (outcome.stdout, outcome.stderr, outcome.logs) == ("35\n", "", [])
