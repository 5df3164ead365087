"""NVIDIA's real libraries with no GPU, under small likenesses of the frameworks that search as the real ones do."""

import shutil
import sys
from pathlib import Path

import pytest
from support import SIMULATED, WHEELS, compile_c
from surgery import causes, library, loaded, write

NVIDIA = WHEELS / "cuda12/nvidia"
STALE_CUBLAS = WHEELS / "stale-cublas/nvidia/cublas/lib"
STALE_NVJITLINK = WHEELS / "stale-nvjitlink/nvidia/nvjitlink/lib"
PARTS = ["cuda_runtime", "cublas", "cusolver", "cusparse", "nvjitlink"]
FOLDERS = [NVIDIA / part / "lib" for part in PARTS]

pytestmark = pytest.mark.skipif(
    Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists(), reason="these hide the driver, and a GPU needs one"
)


@pytest.fixture
def site(doctor):
    """The wheels, and empty likenesses of the two that are not fetched."""
    (doctor.site / "nvidia").mkdir()
    for part in PARTS:
        (doctor.site / "nvidia" / part).symlink_to(NVIDIA / part)
    library(doctor.site / "nvidia/cudnn/lib/libcudnn.so.9")
    library(doctor.site / "nvidia/cufft/lib/libcufft.so.11")
    return doctor.site


def search_path(kind, up):
    folders = ":".join(f"$ORIGIN/{up}/nvidia/{part}/lib" for part in [*PARTS, "cudnn", "cufft"])
    return f"-Wl,--{'enable' if kind == 'RUNPATH' else 'disable'}-new-dtags,-rpath,{folders}"


def needing(path, names, *flags):
    """Linked against empty namesakes, which is quick."""
    library(path, *(library(path.parent / "namesakes" / name) for name in names.split()), *flags)


def pytorch(site, version):
    needs = "libcudart.so.12 libcusparse.so.12 libcublas.so.12 libcublasLt.so.12"
    needing(site / "torch/lib/libtorch_cuda.so", needs, search_path("RPATH", "../.."))
    needing(site / "torch/lib/libtorch_cuda_linalg.so", "libcusolver.so.11")
    (site / f"torch-{version}.dist-info").mkdir()


def jax(site, version):
    library(site / "jax_plugins/xla_cuda12/xla_cuda_plugin.so", search_path("RPATH", "../.."))
    (site / f"jax_cuda12_pjrt-{version}.dist-info").mkdir()


def cupy(site, version):
    needing(site / "cupy_backends/cuda/libs/cublas.cpython-311-x86_64-linux-gnu.so", "libcublas.so.12")
    needing(site / "cupy_backends/cuda/libs/cusolver.cpython-311-x86_64-linux-gnu.so", "libcusolver.so.11")
    (site / f"cupy_cuda12x-{version}.dist-info").mkdir()


def tensorflow(site, major):
    library(site / "tensorflow/libtensorflow_framework.so.2", search_path("RUNPATH", ".."))
    (site / "tensorflow/python").mkdir()
    header = site / "tensorflow/include/external/local_config_cuda/cuda/cuda/cuda_config.h"
    write(header, f'#define TF_CUDART_VERSION "{major}"\n')


def test_clean_wheels_are_fine_and_the_rest_is_said_to_be_left_out(doctor):
    (doctor.site / "nvidia").symlink_to(NVIDIA)
    outcome = doctor()
    assert (outcome.status, outcome.stderr) == (0, "")
    assert outcome.stdout.startswith("LIBRARY                VERSION      FOR   FOLDER\n")
    assert f"\nlibcublas.so.12        12.9.1       CUDA  {doctor.site}/nvidia/cublas/lib\n" in outcome.stdout
    assert outcome.stdout.endswith(f"""\
Python                 {sys.executable}
CUDA                   ok: the libraries load
Left out               handles, GEMM and QR, since there is no GPU here; --gpu and --driver stand in for one
""")


@pytest.mark.parametrize(
    ("folder", "needer", "stale"),
    [
        (STALE_NVJITLINK, "libcusparse.so.12", "libnvJitLink.so.12"),
        (STALE_CUBLAS, "libcusolver.so.11", "libcublas.so.12"),
    ],
)
def test_a_stale_library_reads_as_it_does_in_a_job(doctor, site, folder, needer, stale):
    outcome = doctor(LD_LIBRARY_PATH=folder)
    assert outcome.status == 1
    assert f"error[library-mismatch]: {needer} can't load, because the {stale} that comes first" in outcome.stdout
    assert f"  fix      Take {folder} out of LD_LIBRARY_PATH.\n" in outcome.stdout
    assert "\n  at " not in outcome.stdout
    assert "\n  log " not in outcome.stdout


def test_a_mixed_pair_that_loads_is_found_by_its_versions(doctor):
    for entry in (WHEELS / "stale-cublas").iterdir():
        (doctor.site / entry.name).symlink_to(entry)
    outcome = doctor(LD_LIBRARY_PATH=NVIDIA / "cublas/lib")
    assert outcome.status == 1
    assert "error[library-mismatch]: cuBLAS 12.8.4.1 is running with cuBLASLt 12.9.1.4, so valid" in outcome.stdout
    assert f"Take {NVIDIA}/cublas/lib out of LD_LIBRARY_PATH." in outcome.stdout


@pytest.mark.parametrize(
    ("install", "version", "folder", "works"),
    [
        (pytorch, "2.11.0", STALE_NVJITLINK, True),
        (pytorch, "2.6.0+cu126", STALE_NVJITLINK, True),
        (pytorch, "2.5.1", STALE_NVJITLINK, False),
        (pytorch, "2.5.1", STALE_CUBLAS, True),
        (jax, "0.6.2", STALE_NVJITLINK, False),
        (jax, "0.6.2", STALE_CUBLAS, False),
        (jax, "0.6.1", STALE_CUBLAS, False),
        (cupy, "14.0.1", STALE_NVJITLINK, True),
        (cupy, "14.0.1", STALE_CUBLAS, True),
        (tensorflow, 12, STALE_CUBLAS, False),
    ],
)
def test_whether_a_stale_library_matters_depends_on_the_framework(doctor, site, install, version, folder, works):
    install(site, version)
    assert doctor.report()["ok"]
    assert list(causes(doctor.report(LD_LIBRARY_PATH=folder)).values()) == [[] if works else ["library-mismatch"]]


@pytest.mark.parametrize(("version", "works"), [("2.5.1", False), ("2.10.0a0+git1234567", True)])
def test_a_pytorch_without_metadata_has_its_version_read_as_data(doctor, site, version, works):
    pytorch(site, "0")
    (site / "torch-0.dist-info").rmdir()
    write(site / "torch/version.py", f"__all__ = ['__version__']\n__version__ = '{version}'\n")
    report = doctor.report(LD_LIBRARY_PATH=STALE_NVJITLINK)
    assert (report["frameworks"][0]["version"], report["ok"]) == (version, works)


def test_a_hidden_copy_is_listed_and_is_no_problem(doctor, site):
    pytorch(site, "2.5.1")
    outcome = doctor(LD_LIBRARY_PATH=STALE_CUBLAS)
    assert outcome.status == 0
    assert f"Hidden                 {STALE_CUBLAS} (LD_LIBRARY_PATH): cublas" in outcome.stdout
    assert "cublasLt 12.8.4.1" in outcome.stdout
    assert "PyTorch 2.5.1          ok: " in outcome.stdout


def test_each_framework_has_its_own_verdict_and_a_shared_problem_is_printed_once(doctor, site):
    pytorch(site, "2.11.0")
    jax(site, "0.6.1")
    tensorflow(site, 12)
    found = causes(doctor.report(LD_LIBRARY_PATH=STALE_NVJITLINK))
    assert found == {"PyTorch": [], "JAX": ["library-mismatch"], "TensorFlow": ["library-mismatch"]}
    text = doctor(LD_LIBRARY_PATH=STALE_NVJITLINK).stdout
    assert text.count("cudiag: error") == 1
    assert "JAX will fail at the first operation" in text


def test_cupy_without_pathfinder_does_not_see_the_wheels(doctor, site):
    cupy(site, "13.6.0")
    assert causes(doctor.report()) == {"CuPy": ["library-missing"]}
    assert doctor.report(LD_LIBRARY_PATH=":".join(map(str, FOLDERS)))["ok"]


def test_tensorflow_without_its_libraries_is_a_problem_only_if_it_is_alone(doctor, site):
    tensorflow(site, 11)
    assert causes(doctor.report()) == {"TensorFlow": ["library-missing"]}
    pytorch(site, "2.5.1")
    report = doctor.report()
    assert report["ok"]
    assert report["frameworks"][1]["left_out"][0].startswith("TensorFlow, which will run on the CPU: libcudart.so.11.0")


def test_a_pytorch_for_cpus_is_not_checked(doctor, site):
    library(site / "torch/lib/libtorch_cpu.so")
    assert causes(doctor.report()) == {"CUDA": []}


def test_the_rpath_of_python_itself_comes_before_the_variable(doctor, tmp_path):
    """As in conda."""
    cupy(doctor.site, "13.6.0")
    conda = shutil.copytree(SIMULATED, tmp_path / "conda/lib")
    answer = f"program={tmp_path}/conda/bin/python\\nfolders={doctor.site}"
    write(tmp_path / "python.c", f'#include <stdio.h>\nint main(void) {{ puts("\\n{answer}"); }}')
    rpath = "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib"
    doctor.python = compile_c(tmp_path / "conda/bin/python", tmp_path / "python.c", rpath)
    report = doctor.report(LD_LIBRARY_PATH=SIMULATED / "stale")
    assert report["ok"]
    assert loaded(report, "libcublas.so.12") == conda / "libcublas.so.12"


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("--gpu sm_90 --driver 535.104.05", []),
        ("--gpu sm_120a", []),
        ("--gpu sm_110", ["gpu-too-new"]),
        ("--gpu sm_37", ["gpu-too-old"]),
        ("--driver 525", []),
        ("--driver 520", ["driver-too-old"]),
        ("--driver 900", []),
    ],
)
def test_against_a_compute_node(doctor, site, words, found):
    pytorch(site, "2.5.1")
    assert causes(doctor.report(*words.split())) == {"PyTorch": found}


def test_advice_on_an_old_driver_names_the_framework(doctor, site):
    pytorch(site, "2.5.1")
    text = doctor("--driver", "470").stdout
    assert "  found    driver 470, for CUDA up to 11.4\n" in text
    assert "  fix      Use a build of PyTorch for CUDA 11.\n" in text


def test_a_compat_driver_is_not_judged_by_the_nodes_version(doctor, site, tmp_path):
    compat = library(tmp_path / "cuda/compat/libcuda.so.1")
    report = doctor.report("--driver", "470", LD_LIBRARY_PATH=compat.parent)
    assert report["ok"]
    assert f"the driver, since {compat} would stand in for it" in report["frameworks"][0]["left_out"]
