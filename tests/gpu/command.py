#!/usr/bin/env python3
"""Try `cudiag run`, `peek` and `report` on a GPU. Usage: command.py CUDIAG OUT"""

import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from attempts import attempt_all

HERE = Path(__file__).resolve().parent
CUDIAG, OUT = (Path(argument).resolve() for argument in sys.argv[1:])
ENVIRONMENT = {**os.environ, "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}


def cudiag(folder, *words):
    done = subprocess.run(
        [CUDIAG, *words], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=90, check=False
    )
    with (folder / "output.txt").open("a") as output:
        output.write(done.stdout + done.stderr)
    return done


def require(pattern, text):
    assert re.search(pattern, text, re.DOTALL), f"nothing matches /{pattern}/"


def device_alpha(folder, program):
    done = cudiag(folder, "run", "--", program, "device_alpha")
    bare = subprocess.run([program, "device_alpha"], cwd=folder, capture_output=True, check=False)
    assert done.returncode == bare.returncode < 0, f"it ended with {done.returncode}, and bare with {bare.returncode}"
    require(r"error\[host-pointer\].*alpha is on the GPU.*SIGSEGV", done.stderr)


def uses_freed_object(folder, program, case, destroyer):
    """The driver follows a freed pointer, and whether it then crashes depends on what the heap holds."""
    require(rf"\[invalid-handle\].*{destroyer}", cudiag(folder, "run", "--", program, case).stderr)


def launch_on_dead_stream(folder, program):
    uses_freed_object(folder, program, "launch_on_dead_stream", "cudaStreamDestroy")


def gemm_after_reset(folder, program):
    uses_freed_object(folder, program, "gemm_after_reset", "cudaDeviceReset")


def stuck_behind_a_kernel(folder, program):
    command = [CUDIAG, "run", "--", program, "stuck"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        time.sleep(1.5)
        seen = cudiag(folder, "peek", str(job.pid)).stdout
    require(r"in cudaDeviceSynchronize for [1-9].*wait_for_ever.*64 MiB", seen)
    assert job.returncode == 0, f"it exited with {job.returncode}"


def one_rank_fails(folder, program):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1", "--nproc-per-node=4"]
    assert cudiag(folder, "run", "--", *torchrun, HERE / "python/one_rank_fails.py").returncode == 1
    require(r"rank 2 on \S+ failed first.*earlier-assert.*no log +ranks 0-1,3", cudiag(folder, "report").stdout)


def watchdog_meets_the_assertion(folder, program):
    """Under the bare preload, where nothing can make up for a diagnostic that is lost."""
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = [*torchrun, "--nproc-per-node=2", HERE / "python/watchdog_race.py"]
    environment = {**ENVIRONMENT, "LD_PRELOAD": str(CUDIAG.with_name("libcudiag.so"))}

    def output_of(attempt):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)
        (folder / f"output-{attempt}.txt").write_text(done.stderr)
        return done.stderr

    with ThreadPoolExecutor(5) as pool:
        outputs = list(pool.map(output_of, range(10)))
    raced = sum("watchdog thread terminated" in output for output in outputs)
    printed = sum("cudiag: error[earlier-assert]" in output for output in outputs)
    assert raced and printed == len(outputs), f"printed in {printed} runs of 10; a watchdog met the fault in {raced}"


def main():
    cases = [
        one_rank_fails,
        device_alpha,
        launch_on_dead_stream,
        gemm_after_reset,
        stuck_behind_a_kernel,
        watchdog_meets_the_assertion,
    ]
    with tempfile.TemporaryDirectory() as build:
        program = Path(build) / "deaths"
        sources = [HERE / "native/main.cu", HERE / "native/deaths.cu"]
        libraries = [
            "--cudart=shared",
            "-lcublas",
            f"-Xlinker=-rpath={os.getenv('CUDA_HOME', '/usr/local/cuda')}/lib64",
        ]
        subprocess.run(["nvcc", "-std=c++17", "-arch=native", *sources, "-o", program, *libraries], check=True)
        return attempt_all({case.__name__: partial(case, program=program) for case in cases}, OUT)


if __name__ == "__main__":
    sys.exit(main())
