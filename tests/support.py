"""Compile small programs, run them under the shim, and read what it said."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
WHEELS = BUILD / "wheels"
TABLES = ROOT / "core/cuda/tables"

# These differ when the programs under test are for another processor: see arm/arm.mk.
TARGET_BUILD = ROOT / os.environ.get("TARGET_BUILD", BUILD)
RUNNER = os.environ.get("RUNNER", "").split()
COMPILERS = {"cc": os.environ.get("CC", "cc").split(), "c++": os.environ.get("CXX", "c++").split()}
IS_AARCH64 = subprocess.check_output([*COMPILERS["cc"], "-dumpmachine"], text=True).startswith("aarch64")
SHIM = TARGET_BUILD / "libcudiag.so"
COMMAND = TARGET_BUILD / "cudiag"
SIMULATED = TARGET_BUILD / "simulated"


def extended(*values):
    """Parameters of a test that only `make test-all` runs it with."""
    return [pytest.param(value, marks=pytest.mark.extended) for value in values]


def closed(schema):
    """Readers must allow members that they don't know, but we must write none that the schema lacks."""
    return {"additionalProperties": False, **schema} if "properties" in schema and "type" in schema else schema


SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/log.schema.json").read_text(), object_hook=closed))
RECORD_TYPES = {rule["if"]["properties"]["type"]["const"] for rule in SCHEMA.schema["allOf"]}


def read_log(path):
    """Every log that a test reads is checked against the schema."""
    records = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    for record in records:
        SCHEMA.validate(record)
        assert record["type"] in RECORD_TYPES
    assert records[0]["type"] == "process"
    return records


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    logs: list
    records: list

    @property
    def printed(self):
        """The diagnostics printed, as in ["error[memory-own]"]."""
        return re.findall(r"^cudiag: ((?:error|warning)\[[a-z-]+\])", self.stderr, re.MULTILINE)

    def of_type(self, kind):
        return [record for record in self.records if record["type"] == kind]


def machine_of(program):
    """The e_machine of its ELF header."""
    with open(shutil.which(program) or program, "rb") as file:
        return file.read(20)[18:]


def emulated(command, environment):
    """The loader's variables are for the program, and must not act on qemu itself."""
    program, *arguments = command
    if program == sys.executable:
        program = os.environ.get("TARGET_PYTHON") or program
    if machine_of(program) != machine_of(SHIM):
        pytest.skip(f"it needs {Path(program).name} for the emulated processor")
    for_loader = {name: value for name, value in environment.items() if name in ("LD_PRELOAD", "LD_AUDIT")}
    options = [word for name, value in for_loader.items() for word in ("-E", f"{name}={value}")]
    rest = {name: value for name, value in environment.items() if name not in for_loader}
    return [*RUNNER, *options, program, *arguments], rest


def run(command, folder, *, shim=SHIM, **variables):
    """Run `command` in `folder`, with `shim` preloaded unless it is None, and `variables` in a clean environment."""
    environment = {"PATH": os.environ["PATH"], "TMPDIR": folder, "LD_PRELOAD": shim or "", **variables}
    if RUNNER:
        command, environment = emulated(command, environment)
    earlier = set(folder.rglob("cudiag-*.log"))
    done = subprocess.run(
        [str(word) for word in command],
        cwd=folder,
        env={name: str(value) for name, value in environment.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=120,
        check=False,
    )
    logs = sorted(set(folder.rglob("cudiag-*.log")) - earlier)
    records = [record for log in logs for record in read_log(log)]
    stderr = re.sub(r"qemu: uncaught target signal .*\n", "", done.stderr)
    return Outcome(done.returncode, done.stdout, stderr, logs, records)


def compile_c(output, *arguments, compiler="cc"):
    output.parent.mkdir(parents=True, exist_ok=True)
    flags = ["-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"]
    subprocess.run([*COMPILERS.get(compiler, [compiler]), *flags, "-o", str(output), *map(str, arguments)], check=True)
    return output


def copy_black_box(source):
    """A shell command that copies the first region to the file "black-box". The whole is over 100 GB of holes."""
    return f"dd if={source} of=black-box bs=64K count=2048 conv=sparse status=none"


def functions_in(table):
    return set(re.findall(r"^FUNCTION\((\w+),", (TABLES / f"{table}.def").read_text(), re.MULTILINE))


def make(*arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    return subprocess.check_output(["make", "-s", "-C", ROOT, *arguments], env=environment, text=True)
