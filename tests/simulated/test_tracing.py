"""CUDIAG_TRACE: the call and memory records."""

from collections import Counter
from pathlib import Path

import pytest
from simulation import CONTEXT_MIB, GPU_MIB, IMMEDIATE, MIB, WORKSPACE_MIB, best_cause


def calls_of(outcome, function):
    return [call for call in outcome.of_type("call") if call["function"] == function]


def bytes_by_owner(memory):
    return {Path(owner["path"]).name: owner["bytes"] for owner in memory["owners"]}


def test_a_call_has_its_arguments_by_name(simulate):
    outcome = simulate("blas gemm", CUDIAG_TRACE=1)
    (call,) = calls_of(outcome, "cublasSgemm_v2")
    expected = {"transa": "CUBLAS_OP_N", "m": 512, "n": 256, "k": 128, "lda": 512, "ldb": 128, "ldc": 512}

    assert {name: call["args"][name] for name in expected} == expected
    assert (call["status"], call["status_name"]) == (0, "CUBLAS_STATUS_SUCCESS")
    assert call["library"].lower() == "cublas"
    assert outcome.printed == []


def test_depth_follows_the_nesting(simulate):
    outcome = simulate("solver", CUDIAG_TRACE="cusolverDnCreate,cublasCreate*,cuMemAlloc*")
    depths = {call["function"]: call["depth"] for call in outcome.of_type("call")}

    assert depths == {"cusolverDnCreate": 0, "cublasCreate_v2": 1, "cuMemAlloc_v2": 2}


def test_an_ignored_failure_is_traced(simulate):
    assert (
        calls_of(simulate("sync", CUDIAG_TRACE=1), "cuCtxGetDevice")[0]["status_name"] == "CUDA_ERROR_INVALID_CONTEXT"
    )


def test_the_shims_own_calls_are_not_traced(simulate):
    functions = {call["function"] for call in simulate(IMMEDIATE, CUDIAG_TRACE=1).of_type("call")}

    assert "cublasCreate_v2" in functions
    assert not functions & {"cuDeviceGetUuid", "cuDeviceGetName", "cuDriverGetVersion", "cublasGetProperty"}


@pytest.mark.parametrize(
    ("globs", "functions"),
    [
        ("cublas*gemm*", {"cublasSgemm_v2"}),
        ("cublas*gemm*,cuMem*", {"cublasSgemm_v2", "cuMemAlloc_v2", "cuMemFree_v2"}),
        ("cudaMalloc", {"cudaMalloc"}),
        ("cufft*", set()),
    ],
)
def test_globs_choose_the_calls(simulate, globs, functions):
    outcome = simulate("allocate=1 blas gemm sync", CUDIAG_TRACE=globs)

    assert {call["function"] for call in outcome.of_type("call")} == functions


def test_threads_lose_and_mix_no_records(simulate):
    calls = simulate("threads=4 repeat=100 sync", CUDIAG_TRACE="cudaDeviceSynchronize").of_type("call")
    counts = Counter(call["thread"] for call in calls)

    assert list(counts.values()) == [100] * 4
    for thread in counts:
        times = [call["time"] for call in calls if call["thread"] == thread]
        assert times == sorted(times)
        assert times[0] < times[-1]


@pytest.mark.parametrize("end", ["exit=0", "_exit=0", "abort"])
def test_the_trace_is_whole_at_any_end(simulate, end):
    assert len(simulate(f"sync sync sync {end}", CUDIAG_TRACE="cudaDeviceSynchronize").of_type("call")) == 3


def test_a_child_does_not_repeat_its_parents_trace(simulate):
    assert len(simulate("sync fork exit=0", CUDIAG_TRACE="cudaDeviceSynchronize").of_type("call")) == 1


@pytest.mark.parametrize(
    ("steps", "mebibytes"),
    [
        ("allocate=100 sync allocate=20 sync free sync", [100, 120, 100]),
        ("allocate=100 sync allocate=204800 sync", [100, 100]),
        ("map=100 sync release sync unmap sync", [100, 100, 0]),
        ("map=100 sync unmap sync release sync", [100, 100, 0]),
        ("blas sync destroy-blas sync", [WORKSPACE_MIB, 0]),
    ],
)
def test_device_bytes_follow_what_is_held(simulate, steps, mebibytes):
    calls = simulate(steps, CUDIAG_TRACE="cudaDeviceSynchronize").of_type("call")

    assert [call["device_bytes"] / MIB for call in calls] == mebibytes


def test_memory_is_recorded_at_each_handles_creation(simulate):
    plugin = simulate.plugin("libphysics.so")
    outcome = simulate(f"allocate=100 blas {plugin} plugin-allocate=2000 blas", CUDIAG_TRACE=1)
    *_, memory = outcome.of_type("memory")
    owners = bytes_by_owner(memory)

    assert (memory["device"], memory["total"]) == (0, GPU_MIB * MIB)
    assert (owners["scenario"], owners["libphysics.so"]) == (100 * MIB, 2000 * MIB)
    assert owners["libcublas.so.12"] == 2 * WORKSPACE_MIB * MIB
    assert 0 < memory["free"] <= memory["total"] - CONTEXT_MIB * MIB - sum(owners.values())


def test_memory_is_not_recorded_at_every_call(simulate):
    outcome = simulate("repeat=200 sync", CUDIAG_TRACE="cudaDeviceSynchronize")
    times = [memory["time"] for memory in outcome.of_type("memory")]

    assert 1 <= len(times) <= 1 + round(times[-1] - times[0])


def test_the_limit_stops_the_trace_but_not_the_failures(simulate):
    outcome = simulate(f"blas {'gemm ' * 4000} {IMMEDIATE}", CUDIAG_TRACE=1, CUDIAG_TRACE_LIMIT_MB=1)
    types = [record["type"] for record in outcome.records]
    traced_bytes = outcome.logs[0].read_bytes().index(b'"trace_limit"')

    assert types.count("trace_limit") == 1
    assert not {"call", "memory"} & set(types[types.index("trace_limit") :])
    assert traced_bytes == pytest.approx(MIB, rel=0.1)
    assert best_cause(outcome)["id"] == "memory-own"
