"""What only aarch64 has. `make test-arm` runs this."""

import subprocess
import sys

import cuda_headers
import generate_tables
import pytest
from loader.workshop import LAZY, NOW, Workshop, calls
from support import BUILD, COMPILERS, ROOT, RUNNER, SHIM, SIMULATED, TABLES, WHEELS, compile_c

# Debian's start files have no landing pads.
GUARDED = ["-mbranch-protection=standard", "-Wl,-z,force-bti", "-nostartfiles"]


@pytest.mark.parametrize("binding", [LAZY, NOW], ids=["lazy", "now"])
def test_guarded_code_passes_whole_vectors(tmp_path, binding):
    workshop = Workshop(tmp_path)
    cublas = workshop.library("libcublas.so.12", "../arm/guarded.c", "-DAS_CUBLAS", *GUARDED)
    plugin = workshop.library("plugin.so", "../arm/guarded.c", cublas, binding, *GUARDED)
    command = [workshop.program("host.c"), "lazy", plugin]
    assert workshop.compare(*command).stdout == "".join(f"{100 + count} 1010 (nil) {count}\n" for count in (1, 2, 3))
    assert len(calls(workshop.trace(*command), "cublasSnrm2")) == 3


def test_the_library_runs_as_the_program_that_asks_nvml(tmp_path):
    """As host/helper_process.c would start it, if qemu-user let it."""
    source, answer = tmp_path / "size.c", tmp_path / "answer"
    source.write_text(
        '#include <stdio.h>\n#include "capture/devices.h"\nint main() { printf("%zu", sizeof(struct devices)); }'
    )
    size = subprocess.check_output(
        [*RUNNER, compile_c(tmp_path / "size", f"-I{ROOT}/core", f"-I{ROOT}/shim", f"-I{BUILD}/cjson", source)]
    )
    answer.write_bytes(bytes(int(size)))
    loader = subprocess.check_output([*COMPILERS["cc"], "-print-file-name=ld-linux-aarch64.so.1"], text=True).strip()
    with answer.open("r+b") as file:
        command = [*RUNNER, loader, "--library-path", SIMULATED, SHIM]
        subprocess.run(command, stdin=file, env={"CUDIAG_DISABLE": "1"}, check=True)
    assert b"GPU-" in answer.read_bytes()


def test_the_tables_hold_for_aarch64(tmp_path, monkeypatch):
    host_flags = cuda_headers.include_flags
    target = ["--target=aarch64-linux-gnu", "-isystem", "/usr/aarch64-linux-gnu/include"]
    monkeypatch.setattr(cuda_headers, "include_flags", lambda wheels: [*target, *host_flags(wheels)])
    monkeypatch.setattr(sys, "argv", ["generate_tables.py", str(WHEELS), str(tmp_path)])
    generate_tables.main()
    tables = TABLES.iterdir()
    assert [table.name for table in tables if table.read_text() != (tmp_path / table.name).read_text()] == []
