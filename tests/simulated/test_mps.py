"""Under the Multi-Process Service, a GPU's memory and its faults are shared, and NVML may list only the server."""

import shutil
import subprocess

import pytest
import simulation as s
from simulation import GPU_MIB, IMMEDIATE, best_cause, cause_ids, explanation, failing, only_failure
from support import SIMULATED

CLIENT, HOST_SERVER, HOST_PID = 5000001, 5000002, 5000003
LARGE_CLIENT = {"SIMULATED_NEIGHBOURS": f"{CLIENT}:71680"}
OUTSIDE_THE_LEDGER = {"SIMULATED_CONTEXT_MIB": 71680}
OLD_DRIVER = {"SIMULATED_DRIVER_CUDA": 12020}
IN_CONTAINER = {"SIMULATED_MPS_SERVER": HOST_SERVER, "SIMULATED_HOST_PID": HOST_PID}
BAD_ADDRESS = failing(cuCtxSynchronize=s.CUDA_ERROR_ILLEGAL_ADDRESS)
BUSY = failing(cuDevicePrimaryCtxRetain=s.CUDA_ERROR_DEVICE_UNAVAILABLE) | {"SIMULATED_COMPUTE_MODE": 3}
REFUSED = f"set=SIMULATED_FAIL=cuMemAlloc_v2={s.CUDA_ERROR_OUT_OF_MEMORY}"
SETTINGS = pytest.mark.parametrize(
    "setting", [{}, OLD_DRIVER, IN_CONTAINER], ids=["usual", "a driver that does not say", "host pids"]
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The pid of a process that has the server's name, and the driver loaded, which in a container vouches for it."""
    program = tmp_path_factory.mktemp("mps") / "nvidia-cuda-mps-server"
    program.symlink_to(shutil.which("sh"))
    command, variables = [program, "-c", "echo; read end"], {"LD_PRELOAD": SIMULATED / "libcuda.so.1"}
    with subprocess.Popen(command, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process.pid


@pytest.fixture
def client(simulate, server):
    return lambda steps, **variables: simulate(steps, **{"SIMULATED_MPS_SERVER": server} | variables)


@SETTINGS
@pytest.mark.parametrize("listing", ["apart", "both"])
class TestListedClients:
    def test_own_memory_outside_the_ledger_is_no_neighbours(self, client, listing, setting):
        outcome = client(IMMEDIATE, SIMULATED_MPS_LISTING=listing, **OUTSIDE_THE_LEDGER, **setting)

        assert cause_ids(outcome) == ["memory-own"]

    def test_another_client_is_named_once(self, client, listing, setting):
        outcome = client(IMMEDIATE, SIMULATED_MPS_LISTING=listing, **LARGE_CLIENT, **setting)

        assert cause_ids(outcome) == ["memory-neighbour"]
        assert explanation(outcome).count(f"70 GiB  pid {CLIENT}") == 1


@SETTINGS
def test_what_the_ledger_holds_is_this_clients_though_the_server_has_it(client, setting):
    assert cause_ids(client(IMMEDIATE, SIMULATED_MPS_LISTING="nowhere", **setting)) == ["memory-own"]


@SETTINGS
@pytest.mark.parametrize("holder", [OUTSIDE_THE_LEDGER, LARGE_CLIENT], ids=["this client", "another"])
def test_the_rest_of_the_servers_memory_may_be_anyones(client, holder, setting):
    outcome = client(IMMEDIATE, SIMULATED_MPS_LISTING="nowhere", **holder, **setting)

    assert cause_ids(outcome) == ["unknown"]
    assert "Under MPS" in explanation(outcome)


def test_a_client_with_no_room_for_a_context_is_not_told_to_end_the_server(client, server):
    outcome = client("blas", SIMULATED_MPS_LISTING="nowhere", SIMULATED_NEIGHBOURS=f"{CLIENT}:{GPU_MIB}")

    assert cause_ids(outcome) == ["memory-neighbour"]
    assert f"pid {server}, the MPS server" in explanation(outcome)
    assert "end them" not in explanation(outcome)


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ("0=8G", "process-limit"),
        ("1=1G,0=8192MB", "process-limit"),
        ("GPU-00112233=8G", "process-limit"),
        ("0=40G", "unknown"),
        ("1=8G", "unknown"),
        ("8G", "unknown"),
        ("0=99999999999999999999G", "unknown"),
    ],
)
def test_a_refusal_on_a_gpu_with_room(client, limits, cause):
    outcome = client(f"allocate=7168 {REFUSED} allocate=1024 exit=1", CUDA_MPS_PINNED_DEVICE_MEM_LIMIT=limits)

    assert cause_ids(outcome) == [cause]


def test_the_limit_means_nothing_without_mps(simulate):
    assert cause_ids(simulate(IMMEDIATE, CUDA_MPS_PINNED_DEVICE_MEM_LIMIT="0=8G")) == ["memory-own"]


def test_a_limit_that_was_not_reached_does_not_explain_a_full_gpu(client):
    assert cause_ids(client(IMMEDIATE, CUDA_MPS_PINNED_DEVICE_MEM_LIMIT="0=11G", **LARGE_CLIENT)) == [
        "memory-neighbour"
    ]


@SETTINGS
@pytest.mark.parametrize(
    ("status", "cause"), [(s.CUDA_ERROR_ILLEGAL_ADDRESS, "earlier-fault"), (s.CUDA_ERROR_ASSERT, "earlier-assert")]
)
def test_a_fault_may_be_another_clients(client, status, cause, setting):
    outcome = client("launch=scale_rows sync", **failing(cuCtxSynchronize=status), **setting)

    assert cause_ids(outcome) == [cause]
    assert "of this process or of another MPS client" in best_cause(outcome)["summary"]
    assert "MPS server's log" in best_cause(outcome)["fix"][0]


def test_an_assertion_that_was_printed_here_is_this_clients(client):
    outcome = client("launch=gather_rows sync", SIMULATED_ASSERTING_KERNEL="gather_rows")

    assert cause_ids(outcome) == ["earlier-assert"]
    assert "MPS" not in explanation(outcome)


def test_a_fault_beside_a_server_of_which_this_is_no_client(simulate, server):
    outcome = simulate("launch=scale_rows sync", SIMULATED_NEIGHBOURS=f"{server}:30", **BAD_ADDRESS)

    assert only_failure(outcome)["facts"]["gpus"][0]["under_mps"] is False
    assert "MPS" not in explanation(outcome)


@pytest.mark.parametrize(
    ("status", "cause", "mention"),
    [
        (s.CUDA_ERROR_MPS_CONNECTION_FAILED, "driver-state", "CUDA_MPS_PIPE_DIRECTORY"),
        (s.CUDA_ERROR_MPS_RPC_FAILURE, "driver-state", "request from the driver"),
        (s.CUDA_ERROR_MPS_SERVER_NOT_READY, "device-busy", "not taking new clients"),
        (s.CUDA_ERROR_MPS_MAX_CLIENTS_REACHED, "device-busy", "as many clients"),
        (s.CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED, "device-busy", "CUDA_DEVICE_MAX_CONNECTIONS"),
    ],
)
def test_the_server_turns_a_client_down(client, status, cause, mention):
    outcome = client("blas", **failing(cuDevicePrimaryCtxRetain=status))

    assert cause_ids(outcome) == [cause]
    assert mention in explanation(outcome)


def test_exclusive_mode_does_not_bind_a_client(client):
    assert cause_ids(client("blas", **BUSY, **LARGE_CLIENT)) == ["unknown"]


def test_a_process_that_the_server_shuts_out_is_told_to_join(simulate, server):
    outcome = simulate("blas", SIMULATED_NEIGHBOURS=f"{server}:30", **BUSY)

    assert cause_ids(outcome) == ["device-busy"]
    assert "CUDA_MPS_PIPE_DIRECTORY" in explanation(outcome)
