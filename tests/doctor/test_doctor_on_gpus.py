"""The checks that need a GPU, on the simulated driver."""

import shutil
import signal
import time
from pathlib import Path

import pytest
from support import SIMULATED, compile_c
from surgery import causes, library

WORKS = "3 handles, GEMM, QR"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    source = Path(__file__).with_name("computing.c")
    for name in ("libcublas.so.12", "libcublasLt.so.12", "libcusolver.so.11"):
        compile_c(folder / name, "-shared", "-fPIC", f"-Wl,-soname,{name}", source, SIMULATED / "libcuda.so.1", "-lm")
    return folder


@pytest.fixture
def node(doctor, wheel):
    """The variables of a job that was given a GPU."""
    shutil.copytree(wheel, doctor.site / "nvidia/all/lib")
    return {"LD_LIBRARY_PATH": SIMULATED, "SLURM_JOB_GPUS": "0"}


def test_every_gpu_is_put_to_work(doctor, node):
    outcome = doctor(**node, SIMULATED_SPARE_GPUS=1, SIMULATED_GPU_NAME="Toy")
    assert outcome.status == 0
    assert f" ok: the libraries load; GPU 0: {WORKS}; GPU 1: {WORKS}\n" in outcome.stdout
    assert "GPU 1                  Toy, sm_90, with a driver for CUDA up to 12." in outcome.stdout
    assert "Left out" not in outcome.stdout


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"SIMULATED_FAIL": "cuInit=100", "CUDA_VISIBLE_DEVICES": ""}, "device-hidden"),
        ({"SIMULATED_FAIL": "cuInit=803"}, "driver-mismatch"),
        ({"SIMULATED_STUB": 1}, "driver-stub"),
        ({"SIMULATED_NEIGHBOURS": "4242:81350"}, "memory-neighbour"),
    ],
)
def test_a_failure_is_explained_by_the_rules(doctor, node, variables, cause):
    assert causes(doctor.report(**node, **variables)) == {"CUDA": [cause]}


def test_a_job_with_a_gpu_needs_a_driver(doctor):
    library(doctor.site / "nvidia/all/lib/libcudart.so.12")
    assert causes(doctor.report(SLURM_JOB_GPUS=0)) == {"CUDA": ["driver-absent"]}


@pytest.mark.parametrize(("function", "step"), [("cublasSgemm_v2", "GEMM"), ("cusolverDnSgeqrf", "QR")])
@pytest.mark.parametrize("fault", ["errs", "spoils"])
def test_a_wrong_result_is_a_problem(doctor, node, function, step, fault):
    outcome = doctor(**node, MOCK_FAULT=f"{function} {fault}")
    assert outcome.status == 1
    assert f"cudiag: error[unknown]: a {step} on GPU 0 failed\n  says     the result is wrong: " in outcome.stdout


def test_a_crash_is_reported_with_its_call(doctor, node):
    outcome = doctor(**node, MOCK_FAULT="cusolverDnSgeqrf crashes")
    assert outcome.status == 1
    assert "error[crash]" in outcome.stdout
    assert "cusolverDnSgeqrf(" in outcome.stdout


def test_a_hang_is_ended_and_its_step_named(doctor, node):
    outcome = doctor("--timeout", "12", **node, MOCK_FAULT="cublasSgemm_v2 hangs")
    assert outcome.status == 1
    assert "error[hang]: the check ran out of time at this step: a GEMM on GPU 0\n" in outcome.stdout
    assert "cublasSgemm has made no progress for " in outcome.stdout


def test_an_interruption_leaves_nothing(doctor, node):
    with doctor.start(**node, MOCK_FAULT="cublasSgemm_v2 hangs") as process:
        while process.poll() is None and not list(doctor.room.glob("*/*.log")):
            time.sleep(0.05)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert list(doctor.room.iterdir()) == []


def test_a_check_for_another_machine_uses_no_gpu_here(doctor, node):
    report = doctor.report("--driver", "535", **node, MOCK_FAULT="cublasSgemm_v2 crashes")
    assert report["ok"]
    assert report["frameworks"][0]["left_out"] == ["handles, GEMM and QR, since the check is for another machine"]


def test_the_users_own_settings_change_nothing(doctor, node):
    settings = {"CUDIAG_DISABLE": 1, "CUDIAG_STDERR": "off", "CUDIAG_TRACE": 1, "CUDIAG_DIR": doctor.room / "logs"}
    assert causes(doctor.report(**node, **settings, SIMULATED_STUB=1)) == {"CUDA": ["driver-stub"]}


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"NCCL_SOCKET_IFNAME": "nosuch7"}, ["nccl-setting"]),
        ({"NCCL_SOCKET_IFNAME": "lo"}, []),
        ({"SIMULATED_FAIL": "cuInit=101", "CUDA_VISIBLE_DEVICES": "0,0"}, ["driver-setting"]),
        ({"SIMULATED_FAIL": "cuInit=100", "CUDA_VISIBLE_DEVICES": "MIG-ffff"}, ["device-index"]),
        ({"SIMULATED_FAIL": "cuInit=919"}, ["fabric-manager"]),
    ],
)
def test_the_variables_are_judged_on_the_node(doctor, node, variables, expected):
    assert causes(doctor.report(**node, **variables)) == {"CUDA": expected}


def test_the_interfaces_of_a_login_node_are_not_judged(doctor, node):
    assert doctor.report("--gpu", "sm_90", **node, NCCL_SOCKET_IFNAME="nosuch7")["ok"]
