import json
import os
import re
import subprocess

import pytest
from command import RECORDED, as_log, cudiag
from support import ROOT, TABLES, WHEELS, compile_c, run

STAND_INS = ROOT / "tools/stand_in_headers"
CASES = (ROOT / "tests/gpu/repro_cases.txt").read_text().split()
SONAMES = {"cublas": "libcublas.so.13", "cublaslt": "libcublasLt.so.13", "cusolver": "libcusolver.so.12"}


def includes(release):
    return [f"-isystem{folder}" for folder in (*(WHEELS / release).glob("nvidia/*/include"), STAND_INS)]


def failure_of(case):
    records = map(json.loads, (RECORDED / f"{case}.log").read_text().splitlines())
    return next(record for record in records if record["type"] == "failure")


def program_for(failure):
    done = cudiag("repro", "-", stdin=as_log(failure))
    assert done.returncode == 0, done.stderr
    return done.stdout


def essence(value):
    """Of an address, only whether it is null."""
    if isinstance(value, dict):
        return {name: essence(member) for name, member in value.items()}
    return value != "0x0" if str(value).startswith("0x") else value


def logged_again(failure, folder):
    """The facts that the shim logs of the written program, on a stand-in for the library."""
    call = failure["facts"]["call"]
    library = folder / SONAMES[call["library"]]
    failing = [f"-DFAILING={call['function']}", f"-DSTATUS={call['status']}"]
    compile_c(library, "-shared", "-fPIC", *failing, ROOT / "tests/verbs/stand_in.c")
    (folder / "repro.c").write_text(program_for(failure))
    outcome = run(
        [compile_c(folder / "repro", *includes("cuda13"), folder / "repro.c", library)], folder, CUDIAG_TELL="all"
    )
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    return outcome.of_type("failure")[0]["facts"]


@pytest.fixture(scope="module")
def toolkit(tmp_path_factory):
    """The real wheels of CUDA 12, laid out as the toolkit is."""
    home = tmp_path_factory.mktemp("cuda 12")
    for pattern, folder in (("*/include/*", home / "include"), ("*/lib/*.so.*", home / "lib64")):
        folder.mkdir()
        for file in (WHEELS / "cuda12/nvidia").glob(pattern):
            for name in {file.name, re.sub(r"\.so\..*", ".so", file.name)}:
                if not (folder / name).exists():
                    (folder / name).symlink_to(file)
    (home / "include/nv").symlink_to(STAND_INS / "nv")
    return home


@pytest.mark.extended
@pytest.mark.parametrize("case", ["bad_lda", "light_row_major", "solver_dummy_ldu"])
def test_the_printed_command_builds_it_with_the_real_libraries(case, toolkit, tmp_path):
    done = cudiag("repro", RECORDED / f"{case}.log")
    command = done.stderr.split("build it with: ")[1]
    assert command in done.stdout
    (tmp_path / "repro.c").write_text(done.stdout)
    subprocess.run(["sh", "-c", command], cwd=tmp_path, env={**os.environ, "CUDA_HOME": str(toolkit)}, check=True)
    outcome = run(["./repro"], tmp_path, shim=None, CUDA_VISIBLE_DEVICES="")
    assert outcome.status == 2
    assert "setting up failed" in outcome.stderr


@pytest.mark.extended
@pytest.mark.parametrize("case", CASES)
def test_the_program_makes_the_logged_call(case, tmp_path):
    first = failure_of(case)["facts"]["call"]
    second = logged_again(failure_of(case), tmp_path)["call"]
    for member in ("function", "args", "matmul", "status"):
        assert essence(second.get(member)) == essence(first.get(member))


@pytest.mark.extended
def test_alignment_and_the_handles_state_are_kept(tmp_path):
    failure = failure_of("bad_lda")
    facts = failure["facts"]
    facts["call"]["args"].update(A="0x7f0000000002", B="0x7f0000100044", C="0x7f0000100044")
    facts["call"]["pointer_mode"] = "CUBLAS_POINTER_MODE_DEVICE"
    facts["handle"]["stream"] = "0x5000"
    for handle, mode in (
        ("own", "CUBLAS_PEDANTIC_MATH"),
        ("own", "CUBLAS_TF32_TENSOR_OP_MATH"),
        ("0x8", "CUBLAS_DEFAULT_MATH"),
    ):
        arguments = {"handle": handle.replace("own", facts["handle"]["value"]), "mode": mode}
        facts["history"].append({"function": "cublasSetMathMode", "args": arguments, "status": 0, "depth": 0})

    again = logged_again(failure, tmp_path)
    arguments = again["call"]["args"]
    assert [int(arguments[name], 16) % 256 for name in "AB"] == [0x02, 0x44]
    assert arguments["B"] == arguments["C"]
    assert again["call"]["pointer_mode"] == "CUBLAS_POINTER_MODE_DEVICE"
    assert again["handle"]["stream"] != "0x0"
    modes = [call["args"]["mode"] for call in again["history"] if call["function"] == "cublasSetMathMode"]
    assert modes == ["CUBLAS_TF32_TENSOR_OP_MATH"]
    assert "void *alpha = on_device(" in program_for(failure)


@pytest.mark.extended
def test_descriptors_are_made_again(tmp_path):
    failure = failure_of("fp8_depth")
    matmul = failure["facts"]["call"]["matmul"]
    matmul["computeDesc"].update(epilogue=4, bias="0x7f0000000010", pointerMode=1)
    matmul["Bdesc"].update(order=1, batch=3, stride=1 << 20)
    again = logged_again(failure, tmp_path)["call"]["matmul"]
    assert essence(again) == essence(matmul)
    assert again["computeDesc"]["bias"].endswith("10")


def test_buffers_have_the_size_that_the_corrected_call_needs():
    failure = failure_of("bad_lda")
    failure["facts"]["call"]["args"].update(m=3000, n=20, k=100, lda=1, ldc=3000)
    program = program_for(failure)
    assert f"*A = on_device({3000 * 100 * 4}," in program
    assert f"*C = on_device({3000 * 20 * 4}," in program


def made_up_failures(release):
    """One for each function of the tables that the release's headers declare."""
    headers = "".join(path.read_text() for path in (WHEELS / release).glob("nvidia/*/include/cu[bs]*.h"))
    declared = set(re.findall(r"\w+", headers))
    types = (TABLES / "types.def").read_text()
    pointers = set(re.findall(r"TYPE\((\w+),.* POINTER,", types))
    model = failure_of("fp8_depth")["facts"]["call"]
    for library in SONAMES:
        table = (TABLES / f"{library}.def").read_text()
        for function, row in dict(re.findall(r"FUNCTION\((\w+), \d+, cu\w+Status_t, (.*)", table)).items():
            parameters = enumerate(re.findall(r"ARG\((\w+), (\w+)\)", row), 1)
            arguments = {name: hex(place << 12) if kind in pointers else 1 for place, (kind, name) in parameters}
            call = {**model, "function": function, "args": arguments, "status": 7}
            if function in declared:
                yield {"type": "failure", "causes": [{"id": "unknown"}], "facts": {"call": call}}


@pytest.mark.extended
@pytest.mark.parametrize("release", ["cuda12", "cuda13"])
def test_every_function_that_it_takes_on_compiles(release, tmp_path):
    shared, mains = {}, []
    for failure in made_up_failures(release):
        done = cudiag("repro", "-", stdin=as_log(failure))
        if done.returncode != 0:
            assert "does not know the operands" in done.stderr
            continue
        assert "does not describe" not in done.stdout.replace("algo, which the log does not describe", "")
        start, main = done.stdout.split("int main")
        shared.update(dict.fromkeys(re.findall(r"^(?:#.*?$|cublasStatus_t.*?$|static.*?^})", start, re.M | re.S)))
        mains.append(f"int main{len(mains)}{main}")
    assert len(mains) > 600
    lines = sorted(shared, key=lambda part: not part.startswith("#"))
    (tmp_path / "all.c").write_text("\n".join(lines + mains))
    compile_c(tmp_path / "all", "-fsyntax-only", "-Wno-deprecated-declarations", *includes(release), tmp_path / "all.c")


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("full_then_blas", "the cause (memory-own) lies outside cublasCreate_v2, so no program that makes only that"),
        ("wild_kernel", "the cause (earlier-fault) lies outside cublasSgemm_v2, so no program"),
        ("short_operand", "the cause (operand-overrun) lies outside cublasSgemm_v2, so no program"),
        ("jax_shadowed", "the cause (library-mismatch) lies outside"),
        ("dead_stream", "lies in where the pointers or handles of cublasSgemm_v2 came from"),
        ("torch_singular", "lies in the matrix's numbers"),
        ("empty_transform", "cufftPlan1d is no call of cuBLAS, cuBLASLt or cuSOLVER"),
    ],
)
def test_it_says_why_there_is_no_program(case, reason):
    done = cudiag("repro", RECORDED / f"{case}.log")
    assert (done.returncode, done.stdout) == (1, "")
    assert reason in done.stderr


def test_a_descriptor_that_the_log_lacks_is_not_guessed():
    failure = failure_of("fp8_depth")
    failure["facts"]["call"]["matmul"]["computeDesc"]["unusual"] = True
    assert "does not hold all that was set" in cudiag("repro", "-", stdin=as_log(failure)).stderr


def test_an_error_comes_before_an_earlier_warning():
    warning = {**failure_of("mixed_types"), "severity": "warning"}
    done = cudiag("repro", "-", stdin=as_log(warning, failure_of("bad_lda"), failure_of("solver_bad_lda")))
    assert "int returned = cublasSgemm_v2(" in done.stdout


def test_a_log_with_no_failure_and_a_missing_one(tmp_path):
    assert "holds no failure" in cudiag("repro", "-", stdin=as_log()).stderr
    assert cudiag("repro", tmp_path / "absent.log").returncode == 1
    assert cudiag("repro").returncode == 2


@pytest.mark.parametrize("case", ["bad_lda", "fp8_depth"])
def test_no_text_of_a_log_reaches_the_program(case):
    """Each string and each member's name in turn gets a tail that would end a comment."""
    text = as_log(failure_of(case))
    ends = {match.group(): match.end() - 1 for match in re.finditer(r'"[^"\\]*"(?=[,:}\]])', text)}
    written = 0
    for end in ends.values():
        program = cudiag("repro", "-", stdin=f"{text[:end]}*/ INTRUDER{text[end:]}").stdout
        assert "INTRUDER" not in program
        written += bool(program)
    assert written > len(ends) / 2
