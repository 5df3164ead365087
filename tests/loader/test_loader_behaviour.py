"""The loader answers a program as it would without the shim."""

import pytest
from support import SHIM, run
from workshop import HERE, LAZY, NON_PIE, NOW, PROBE, depths, probes


@pytest.mark.parametrize("options", [[LAZY], [NOW], ["-fno-plt"]], ids=["lazy", "now", "no-plt"])
def test_pointers_to_one_function_stay_equal(workshop, cublas, options):
    workshop.plugin("initialised_pointers.c", cublas)
    outcome = workshop.trace(workshop.program("equal_pointers.c", cublas, *options))
    assert outcome.stdout.count(" 1\n") == len(outcome.stdout.splitlines())
    assert probes(outcome) == [1]


def test_non_pie_pointer_is_its_plt_entry_and_logs_once(workshop, cublas):
    workshop.plugin("initialised_pointers.c", cublas)
    outcome = workshop.trace(workshop.program("equal_pointers.c", cublas, *NON_PIE, LAZY))
    assert "another object 1\n" in outcome.stdout
    assert depths(outcome) == [(PROBE, 0)]


def test_dladdr_names_the_real_library(workshop, cublas):
    outcome = workshop.trace(workshop.program("describe_pointer.c", cublas))
    assert outcome.stdout.count(f"{PROBE} in {cublas}\n") == 2
    assert probes(outcome) == [1, 2]


@pytest.mark.usefixtures("cublas")
@pytest.mark.parametrize("binding", [LAZY, NOW], ids=["lazy", "now"])
def test_non_pie_program_takes_the_address_of_dlsym(workshop, binding):
    assert probes(workshop.trace(workshop.program("address_of_dlsym.c", *NON_PIE, binding))) == [1]


def test_variable_and_unknown_name_are_left_alone(workshop):
    cublas = workshop.fake("libcublas.so.12", HERE / "libraries/lookalikes.c")
    # As PIC the variable is reached through the same kind of slot as a function's address.
    outcome = workshop.trace(workshop.program("use_lookalikes.c", "-fPIC", cublas))
    assert outcome.stdout.startswith("variable 41 41\nunknown 101 102\n")
    assert depths(outcome) == [(PROBE, 0)]


def test_dlopen_searches_the_runpath_of_its_caller(workshop, host):
    private = workshop.folder / "private"
    private.mkdir()
    workshop.fake("libcublas.so.12").rename(private / "libcublas.so.12")
    plugin = workshop.plugin("look_up.c", "-Wl,-rpath,$ORIGIN/private")
    assert probes(workshop.trace(host, "lazy", plugin)) == [1]


def test_default_scope_is_that_of_the_caller(workshop, cublas, host):
    plugin = workshop.plugin("look_up.c", "-DLOOK_UP=dlsym(RTLD_DEFAULT, PROBE_NAME)", cublas)
    assert workshop.trace(host, "lazy", plugin).stdout == "cublas 12: 0x10 1\n"


def test_rtld_next_starts_after_the_caller(workshop, cublas):
    interposer = workshop.library("interposer.so", "libraries/probe_interposer.c")
    outcome = workshop.trace(workshop.program("linked.c", cublas), beside=interposer)
    assert outcome.stdout == "".join(f"cublas 12: 0x10 {count}\n" for count in (101, 102, 103))


@pytest.mark.parametrize(("mode", "major"), [("lazy", 11), ("lazy-deep", 12), ("now-deep", 12)])
def test_deepbind_picks_the_plugins_own_library(workshop, cublas, host, mode, major):
    global_copy = workshop.fake("libcublas.so.11", versioned=False)
    outcome = workshop.trace(host, mode, workshop.plugin("linked.c", cublas, LAZY), beside=global_copy)
    assert outcome.stdout.count(f"cublas {major}:") == 3
    assert probes(outcome) == [1, 2, 3]


@pytest.mark.usefixtures("cublas")
@pytest.mark.parametrize(("mode", "interposed"), [("lazy", True), ("lazy-deep", False), ("now-deep", False)])
def test_deepbind_bypasses_an_interposed_dlopen(workshop, host, mode, interposed):
    interposer = workshop.library("interposer.so", "libraries/dlopen_interposer.c")
    outcome = workshop.trace(host, mode, workshop.plugin("look_up.c", LAZY), beside=interposer)
    assert ("interposed libcublas.so.12" in outcome.stdout) == interposed
    assert probes(outcome) == [1]


@pytest.mark.parametrize("interposed", [False, True], ids=["direct", "interposed"])
def test_failed_dlopen_is_printed(workshop, host, interposed):
    interposer = workshop.library("interposer.so", "libraries/dlopen_interposer.c") if interposed else ""
    without_its_cublas = workshop.fake("libcusolver.so.11")
    outcome = run([host, "now", without_its_cublas], workshop.folder, shim=f"{SHIM} {interposer}")
    assert outcome.status == 1
    assert len(outcome.printed) == 1


@pytest.mark.usefixtures("cublas")
@pytest.mark.parametrize(
    ("handle", "printed"),
    [("dlopen(NULL, RTLD_LAZY)", False), ("library", True)],
    ids=["the-program", "a-cuda-library"],
)
def test_failed_dlsym_is_printed_only_of_a_cuda_library(workshop, handle, printed):
    outcome = run([workshop.program("look_up.c", f'-DLOOK_UP=dlsym({handle}, "cudaMalloc")')], workshop.folder)
    own_words, _, added = outcome.stderr.partition("\n")
    assert outcome.status == 1
    assert own_words.endswith("undefined symbol: cudaMalloc")
    assert bool(added) == bool(outcome.printed) == printed


def test_missing_symbol_stays_missing(workshop, cublas):
    outcome = workshop.trace(workshop.program("missing_symbol.c", cublas))
    assert outcome.stdout.count("(nil)") == 4
    assert probes(outcome) == [1]


@pytest.mark.parametrize("mode", ["lazy", "now"])
def test_missing_symbol_still_stops_the_program(workshop, host, mode):
    command = [host, mode, workshop.plugin("linked.c", LAZY)]
    bare = run(command, workshop.folder, shim=None)
    shimmed = run(command, workshop.folder)
    assert f"undefined symbol: {PROBE}" in bare.stderr
    assert bare.stderr in shimmed.stderr
    assert shimmed.status == bare.status


def test_text_relocations_are_left_alone(workshop, cublas, host):
    plugin = workshop.plugin("linked.c", cublas, "-fno-pic", "-mcmodel=large", "-Wl,-z,notext")
    assert workshop.trace(host, "now", plugin).stdout.count("cublas 12:") == 3


def test_relro_is_read_only_again_after_patching(workshop, cublas):
    outcome = workshop.trace(workshop.program("protections.c", cublas, NOW))
    assert outcome.stdout.endswith("r--p\nrw-p\n")
    assert probes(outcome) == [1]
