"""Failures that look like a recorded one, and have another cause or need other advice."""

import re

import pytest
from recorded.altering import GONE, altered, recorded_failure


def test_a_stub_driver_does_not_explain_a_compilers_error():
    assert "[compile-error]" in altered("unresolved_function", {"driver.cuda": GONE, "driver.status": 34})


@pytest.mark.parametrize(
    "machine",
    [
        {"libraries": [], "copies": [], "failed_loads": [{"name": "libcuda.so.1", "not_found": True}]},
        {"libraries": [{"name": "libcudart.so.13"}], "has_context": False, "driver.cuda": 12040},
    ],
    ids=["no driver", "an old driver"],
)
def test_a_linker_starts_whatever_the_driver(machine):
    assert "[driver-" not in altered("unresolved_function", machine | {"call.function": "nvJitLinkCreate"})


def test_a_handle_from_before_a_late_attachment_is_not_called_uncreated():
    refusal = {"call.status": 1, "call.status_name": "CUBLAS_STATUS_NOT_INITIALIZED", "handle.created_by": GONE}

    assert "never created" in altered("bad_lda", refusal)
    assert "[unknown]" in altered("bad_lda", refusal | {"missing": {"ledger": "it began late"}})


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("probability tensor contains either `inf`, `nan` or element < 0", "Check the logits"),
        ("input_val >= zero && input_val <= one", "BCEWithLogitsLoss"),
    ],
)
def test_an_assertion_about_values_is_not_put_down_to_an_index(expression, advice):
    assertion = f"Checks.cu:94: check: block: [0,0,0], thread: [0,0,0] Assertion `{expression}` failed."
    message = altered("torch_bad_label", {"kernels.assertion": assertion})

    assert expression in message
    assert advice in message
    assert "out of range" not in message


def test_the_index_of_a_peer_is_judged_too():
    call = {"call.function": "cudaDeviceCanAccessPeer", "call.args": {"device": 0, "peerDevice": 1}}

    assert "there is no GPU 1:" in altered("global_rank_as_device", call)


def test_the_host_as_a_place_for_managed_memory_is_no_bad_index():
    call = {"call.function": "cudaMemPrefetchAsync", "call.args": {"dstDevice": -1}}

    assert "device-index" not in altered("global_rank_as_device", call)


def test_a_full_gpu_does_not_explain_an_assertion():
    assert altered("torch_bad_index_cold", {"gpus.0.free": 0}).startswith("cudiag: error[earlier-assert]")


def test_a_refusal_on_an_empty_gpu_is_not_blamed_on_its_memory():
    assert altered("full_then_blas", {"gpus.0.free": 100 << 30}).startswith("cudiag: error[unknown]")


def test_the_fix_is_spelled_as_that_jax_reads_it():
    old_jax = {"frameworks": [{"name": "JAX", "version": "0.4.31"}]}

    assert "a lower XLA_PYTHON_CLIENT_MEM_FRACTION." in altered("torch_beside_jax", old_jax)


def test_under_vllm_a_full_cache_is_only_possibly_its_pool():
    message = altered("torch_full_then_bmm", {"frameworks": [{"name": "PyTorch"}, {"name": "vLLM"}]})

    assert message.startswith("cudiag: error[memory-preallocated]: GPU 0 is full, possibly because vLLM")
    assert "--gpu-memory-utilization" in message


def test_cublas_beside_another_cublaslt_is_found_though_both_report_one_version():
    names = [library["name"] for library in recorded_failure("bad_lda")["facts"]["libraries"]]
    mixed = {"call.args.lda": 512, f"libraries.{names.index('libcublas.so.13')}.version": "13.0.2.14"}

    assert "because cuBLAS 13.0.2.14 is running with cuBLASLt 13.1.0.3" in altered("bad_lda", mixed)


@pytest.mark.parametrize("name", ["jax_shadowed", "neighbour", "wild_kernel", "after_fork", "torch_beside_jax"])
def test_any_one_fact_may_be_missing(name):
    for fact in recorded_failure(name)["facts"]:
        message = altered(name, {fact: GONE})
        assert re.match(r"cudiag: \w+\[[a-z-]+\]: ", message), fact
        assert "(null)" not in message, fact


@pytest.mark.parametrize(
    ("architecture", "release"),
    [(100, ", with CUDA 12.8 or later"), (107, ", with CUDA 13.4 or later"), (109, ""), (130, "")],
)
def test_a_release_is_advised_only_if_it_is_known_to_compile_for_the_gpu(architecture, release):
    assert f"(nvcc -arch=sm_{architecture}){release}." in altered("wrong_arch", {"gpus.0.architecture": architecture})


@pytest.mark.parametrize(
    ("ptx", "needed", "driver"),
    [
        ("9.4", "PTX 9.4, from CUDA 13.4", "driver 615 or later"),
        ("9.5", "PTX 9.5, from CUDA 13.5", "a newer driver"),
        ("9.9", "PTX 9.9", "a newer driver"),
    ],
)
def test_a_driver_is_advised_only_if_it_is_known_to_compile_the_ptx(ptx, needed, driver):
    message = altered("future_ptx", {"image": {"code": [{"kind": "ptx", "architecture": 90, "ptx_version": ptx}]}})

    assert f"{needed}\n" in message
    assert f"administrator for {driver}," in message


def test_a_gpu_that_has_fallen_off_the_bus_is_no_mistake_in_the_list():
    assert "[hardware-fault]" in altered("bad_index", {"driver.lost_gpus": 1}).splitlines()[0]


@pytest.mark.parametrize(("words", "is_own"), [("Too many open files", True), ("Too many open files in system", False)])
def test_the_machines_limit_on_open_files_is_no_ulimit(words, is_own):
    assert ("process-limit" in altered("small_shm", {"words": f"Call to socket failed : {words}"})) == is_own
