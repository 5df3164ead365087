"""What a binary that would not load was built for. The simulated GPU is sm_90."""

import struct

import pytest
from simulation import (
    CUDA_ERROR_NO_BINARY_FOR_GPU,
    CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
    cause_ids,
    explanation,
    failing,
    only_failure,
)
from support import WHEELS

PTX, MACHINE_CODE = 1, 2
ONLY_THAT_ARCHITECTURE, ONLY_THAT_FAMILY = 1 << 20, 1 << 21
NO_CODE = failing(cuModuleLoadData=CUDA_ERROR_NO_BINARY_FOR_GPU)
NVRTC = WHEELS / "cuda12/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"

# The image ends where readable memory does, so that reading past it would show.
PLACE = """
import mmap
size = -(-len(image) // mmap.PAGESIZE) * mmap.PAGESIZE
pages = mmap.mmap(-1, size + mmap.PAGESIZE)
pages[size - len(image) : size] = image
end = ctypes.addressof(c_int.from_buffer(pages)) + size
assert Library("libc.so.6").mprotect(end, mmap.PAGESIZE, 0) == 0
address = end - len(image)
use_gpu(0)
"""
LOAD = "made_by(driver.cuModuleLoadData, address)"
COMPILE = f"""
nvrtc = Library("{NVRTC}")
program = made_by(nvrtc.nvrtcCreateProgram, b"__global__ void clear(int *x) {{{{ *x = 0; }}}}", b"clear.cu", 0, 0, 0)
assert nvrtc.nvrtcCompileProgram(program, 1, byref(ctypes.c_char_p(b"-arch={{architecture}}"))) == 0
output = create_string_buffer(made_by(lambda size: nvrtc.nvrtcGet{{kind}}Size(program, size)))
nvrtc.nvrtcGet{{kind}}(program, output)
print(output.raw)
"""


def code(architecture, kind=MACHINE_CODE, flags=0, header_size=64, size=32):
    header = struct.pack("<HHIQIIHHIIIQ", kind, 0x101, header_size, size, 0, 0, 8, 8, architecture, 0, 0, flags)
    return header.ljust(96, b"\0")


def fat_binary(*codes, size=None):
    body = b"".join(codes)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, size or len(body)) + body


def load(simulate, image, how=LOAD, **variables):
    return simulate.script(f"image = {image}{PLACE}{how}\ngive_up()", **NO_CODE | variables)


@pytest.mark.parametrize(
    ("codes", "cause", "listed"),
    [
        ([code(70), code(86)], "gpu-too-new", "sm_70, sm_86"),
        ([code(80), code(100, PTX)], "gpu-too-new", "sm_80, compute_100"),
        ([code(100, flags=ONLY_THAT_FAMILY), code(120, PTX)], "gpu-too-old", "sm_100f, compute_120"),
    ],
)
def test_a_fat_binary_with_no_code_that_fits(simulate, codes, cause, listed):
    outcome = load(simulate, fat_binary(*codes))

    assert cause_ids(outcome) == [cause]
    assert f"for {listed}\n" in explanation(outcome)


REGISTER_AND_LAUNCH = """
register = ctypes.CDLL(runtime.name)["__cudaRegisterFunction"]
register.argtypes = [c_void_p] * 10
earlier = create_string_buffer({earlier})
modules = [getattr(runtime, "__cudaRegisterFatBinary")(each) for each in (earlier, address)]
for module, host_functions in zip(modules + modules[:1], [range(1, 300_000), [7], range(8, 30_000)]):
    for host_function in host_functions:
        register(module, host_function, *[0] * 8)
runtime.cudaLaunchKernel(7, 1, 1, 1, 1, 0, 0, 0)
"""


def test_a_runtimes_kernel_has_the_binary_that_registered_it_last_among_many(simulate):
    how = REGISTER_AND_LAUNCH.format(earlier=fat_binary(code(70)))
    outcome = load(simulate, fat_binary(code(80)), how, **failing(cuLaunchKernel=CUDA_ERROR_NO_BINARY_FOR_GPU))

    assert cause_ids(outcome) == ["gpu-too-new"]
    assert "for sm_80\n" in explanation(outcome)


@pytest.mark.parametrize(
    ("fitting", "architecture"),
    [(code(90), 90), (code(80, PTX), 90), (code(80), 86), (code(90, flags=ONLY_THAT_ARCHITECTURE), 90)],
    ids=["same", "ptx", "earlier minor", "that one only"],
)
def test_a_fat_binary_with_code_that_fits_is_not_blamed(simulate, fitting, architecture):
    assert cause_ids(load(simulate, fat_binary(code(70), fitting), SIMULATED_ARCHITECTURE=architecture)) == ["unknown"]


def test_ptx_for_one_architecture_only_is_no_use_to_the_next(simulate):
    outcome = load(simulate, fat_binary(code(90, PTX, ONLY_THAT_ARCHITECTURE)), SIMULATED_ARCHITECTURE=100)

    assert cause_ids(outcome) == ["gpu-too-new"]
    assert "compute_90a" in explanation(outcome)


@pytest.mark.parametrize(
    ("only", "driver", "cause"),
    [
        (code(80), 12060, "gpu-too-new"),
        (code(80, PTX), 12060, "unknown"),
        (code(87), 12060, "unknown"),
        (code(80), 13000, "unknown"),
    ],
    ids=["desktop code", "ptx", "own code", "cuda 13"],
)
def test_a_jetson_needs_machine_code_of_its_own(simulate, only, driver, cause):
    outcome = load(simulate, fat_binary(only), SIMULATED_ARCHITECTURE=87, SIMULATED_DRIVER_CUDA=driver)

    assert cause_ids(outcome) == [cause]


def cubin(flags, attributes):
    """For sm_100, with one section, which is .nv.compat."""
    header = struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1\x41\x08", 2, 190, 1, 0, 0, 64, flags, 64, 0, 0, 64, 1, 0)
    return header + struct.pack("<IIQQQQIIQQ", 0, 0x70000086, 0, 0, 128, len(attributes), 0, 0, 4, 0) + attributes


@pytest.mark.parametrize(
    ("flags", "attributes", "cause"),
    [
        (0x6006402, "02090100 02020100", "gpu-too-new"),
        (0x6006402, "040b0400 02090000 02090100", "gpu-too-new"),
        (0x600640A, "02020100", "gpu-too-new"),
        (0x6006402, "02090000 02020100", "unknown"),
        (0x6006402, "040bffff", "unknown"),
    ],
    ids=["cuda 13", "after a sized one", "cuda 12.9", "for the family", "damaged"],
)
def test_a_cubin_for_one_architecture_only(simulate, flags, attributes, cause):
    outcome = load(simulate, cubin(flags, bytes.fromhex(attributes)), SIMULATED_ARCHITECTURE=103)

    assert cause_ids(outcome) == [cause]
    assert ("sm_100a" in outcome.stderr) == (cause != "unknown")


@pytest.mark.parametrize(
    ("codes", "cause"),
    [([code(90)], "driver-setting"), ([code(90), code(80, PTX)], "unknown"), ([code(80)], "gpu-too-new")],
)
def test_machine_code_that_the_driver_was_told_to_ignore(simulate, codes, cause):
    assert cause_ids(load(simulate, fat_binary(*codes), CUDA_FORCE_PTX_JIT=1)) == [cause]


def test_ptx_that_the_driver_may_not_compile(simulate):
    assert "Unset CUDA_DISABLE_PTX_JIT" in explanation(
        load(simulate, fat_binary(code(80, PTX)), CUDA_DISABLE_PTX_JIT=1)
    )


def test_a_wrapped_binary_that_fails_only_when_a_kernel_is_wanted(simulate):
    how = "launch('clear', module=made_by(driver.cuModuleLoadData, wrapper := (c_void_p * 3)(0x1466243B1, address)))"
    outcome = load(simulate, fat_binary(code(75)), how, **failing(cuModuleGetFunction=CUDA_ERROR_NO_BINARY_FOR_GPU))

    assert cause_ids(outcome) == ["gpu-too-new"]
    assert "sm_75" in explanation(outcome)


DAMAGED = {
    "cut in its header": fat_binary(code(70))[:12],
    "cut before the code that fits": fat_binary(code(70), code(90))[:130],
    "endless": fat_binary(code(70), size=2**64 - 1),
    "entry of no size": fat_binary(code(70, header_size=0, size=0)),
    "entry that wraps around": fat_binary(code(70, size=2**64 - 64), size=2**64 - 1),
    "entry that covers the next": fat_binary(code(70, size=190), code(90)),
    "too many entries": fat_binary(*[code(70)] * 100, code(90)),
    "wrapper of nothing": struct.pack("<IIQ", 0x466243B1, 1, 8),
    "cut cubin": b"\x7fELF\x02\x01\x01",
    "ptx with no end": b".version 8.0\n.target sm_",
    "ptx with no number": b".version 8.0\n.target sm_x\n\0",
    "ptx with an absurd number": b".version 8.0\n.target sm_99999999999999999999999\n\0",
}


@pytest.mark.parametrize("image", DAMAGED.values(), ids=DAMAGED)
def test_a_damaged_image_proves_nothing(simulate, image):
    outcome = load(simulate, image)

    assert outcome.status == 1
    assert cause_ids(outcome) == ["unknown"]


def load_compiled(simulate, kind, architecture, **variables):
    """In a process of its own, since NVRTC would ask the simulated driver for private tables."""
    compiled = simulate.script(COMPILE.format(kind=kind, architecture=architecture), LD_LIBRARY_PATH="", shim=None)
    return load(simulate, compiled.stdout.strip(), **variables)


@pytest.mark.extended
@pytest.mark.parametrize(
    ("kind", "architecture", "cause"),
    [
        ("CUBIN", "sm_75", "gpu-too-new"),
        ("CUBIN", "sm_120", "gpu-too-old"),
        ("CUBIN", "sm_100a", "gpu-too-old"),
        ("PTX", "compute_100a", "gpu-too-old"),
    ],
)
def test_what_the_real_compiler_makes(simulate, kind, architecture, cause):
    outcome = load_compiled(simulate, kind, architecture)

    assert cause_ids(outcome) == [cause]
    assert f"for {architecture}\n" in explanation(outcome)


@pytest.mark.extended
def test_real_ptx_that_is_too_new_for_the_driver(simulate):
    outcome = load_compiled(
        simulate, "PTX", "compute_80", **failing(cuModuleLoadData=CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
    )

    assert only_failure(outcome)["causes"][0]["id"] == "driver-too-old"
    assert "PTX 8.8, from CUDA 12.9" in explanation(outcome)
