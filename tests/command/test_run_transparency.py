"""The command gets what it would have got without cudiag run, and whoever started it sees the same end."""

import os
import shutil
import signal
import struct
import sys
import tempfile
from pathlib import Path

import pytest
from harness import PROGRAMS, assert_no_failure
from support import COMMAND, SHIM, SIMULATED, compile_c

UNOBSERVED = "so no library can be preloaded and nothing in it is observed\n"


@pytest.mark.parametrize("status", [0, 1, 2, 126, 137, 255])
def test_exit_status_is_the_commands(cudiag, worker, status):
    outcome = cudiag.run(worker, "scale", f"exit={status}")
    assert outcome.status == status
    assert_no_failure(outcome)


@pytest.mark.parametrize("name", ["HUP", "INT", "QUIT", "ABRT", "KILL", "SEGV", "PIPE", "TERM", "USR1", "RTMIN"])
def test_it_dies_of_the_commands_signal(cudiag, name):
    number = signal.Signals[f"SIG{name}"]
    assert cudiag.run("sh", "-c", f"kill -{number:d} $$").status == -number


def test_command_that_is_missing_or_cannot_be_run_ends_as_in_a_shell(cudiag):
    missing, folder = cudiag.run("no-such-program"), cudiag.run(cudiag.folder)
    assert (missing.status, missing.stderr) == (127, "cudiag: can't run no-such-program: No such file or directory\n")
    assert (folder.status, folder.stderr) == (126, f"cudiag: can't run {cudiag.folder}: Permission denied\n")


@pytest.mark.parametrize("words", [[], ["--"], ["--dir"], ["--dir=", "true"], ["--trace=nothing", "true"], ["--chek"]])
def test_mistake_in_the_options_runs_nothing(cudiag, words):
    outcome = cudiag("run", *words)
    assert outcome.status == 2
    assert outcome.stderr.endswith("Try: cudiag run --help\n")


def test_options_become_settings_and_end_at_the_command(cudiag):
    options = ["--trace=cublas*", "--check", "--pinpoint", "--dir", "logs"]
    script = 'echo "$CUDIAG_TRACE $CUDIAG_CHECK $CUDIAG_PINPOINT $CUDIAG_DIR $0|$1|$2"'
    outcome = cudiag("run", *options, "sh", "-c", script, "--help", "", "a b")
    assert outcome.stdout == f"cublas* 1 1 {cudiag.folder}/logs --help||a b\n"


def test_logs_of_a_process_that_starts_elsewhere_go_to_the_folder_asked_for(cudiag, worker):
    outcome = cudiag("run", "--dir", "a/b", "--", "sh", "-c", f"cd / && exec {worker} divide")
    assert [log.parent for log in outcome.logs] == [cudiag.folder / "a/b"]


def test_input_reaches_the_command(cudiag):
    text = "".join(f"line {number}\n" for number in range(50_000))
    assert cudiag.start("cat").communicate(text)[0] == text


def alone_and_under_cudiag(cudiag, command, **options):
    jobs = [cudiag.spawn(prefix + command, options) for prefix in ([], [COMMAND, "run", "--"])]
    return [(outcome.status, outcome.stdout, outcome.stderr) for outcome in (job.outcome() for job in jobs)]


def test_signal_mask_and_ignored_signals_are_inherited(cudiag):
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2, signal.SIGTERM])
        for number in (signal.SIGHUP, signal.SIGPIPE, signal.SIGCHLD):
            signal.signal(number, signal.SIG_IGN)

    command = ["grep", "-E", "^(Sig(Blk|Ign|Cgt|Pnd)|ShdPnd)", "/proc/self/status"]
    alone, under = alone_and_under_cudiag(cudiag, command, preexec_fn=prepare)
    assert "SigBlk:\t0000000000004800" in alone[1]
    assert under == alone


@pytest.mark.parametrize("closing", ["", "<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_descriptors_are_those_that_it_was_given(cudiag, closing):
    listing = "for n in 0 1 2 3 4 5 6 7 8 9; do [ -e /proc/$$/fd/$n ] && open=$open$n; done; echo $open >>seen"
    for prefix in ([], [COMMAND, "run", "--"]):
        cudiag.spawn(["sh", "-c", f'exec "$@" 5</dev/null 8>extra {closing}', "-", *prefix, "sh", "-c", listing]).wait()
    alone, under = (cudiag.folder / "seen").read_text().split()
    assert alone.endswith("58")
    assert under == alone


@pytest.mark.parametrize("closing", ["2>&-", "<&- >&- 2>&-"])
def test_crash_is_logged_with_no_stderr(cudiag, worker, closing):
    outcome = cudiag.spawn(["sh", "-c", f"exec {COMMAND} run {worker} divide {closing}"]).outcome()
    assert outcome.status == -signal.SIGFPE
    assert outcome.of_type("failure")[0]["causes"][0]["id"] == "crash"


def test_crash_with_nobody_reading_stderr_ends_the_same(cudiag, worker):
    reader, writer = os.pipe()
    os.close(reader)
    job = cudiag.spawn([COMMAND, "run", worker, "divide"], {"stderr": writer})
    os.close(writer)
    assert job.outcome().status == -signal.SIGFPE


def test_pipes_that_the_command_closes_are_seen_to_close_while_it_runs(cudiag):
    reader, writer = os.pipe()
    script = f"import os; os.close(1); os.close({writer}); input()"
    job = cudiag.spawn([COMMAND, "run", sys.executable, "-c", script], {"pass_fds": [writer]})
    os.close(writer)
    with open(reader) as extra:
        assert (extra.read(), job.stdout.read()) == ("", "")
    job.communicate("\n")
    assert job.returncode == 0


def test_other_preloads_stay_first_and_another_copy_of_ours_goes(cudiag):
    other, copy = SIMULATED / "libsimulated-gpu.so", shutil.copy(SHIM, cudiag.folder)
    outcome = cudiag.run("printenv", "LD_PRELOAD", LD_PRELOAD=f"{other} {copy}:libm.so.6")
    assert outcome.stdout == f"{other}:libm.so.6:{SHIM}\n"


def lay_out(root, library_folder):
    for source, folder in [(COMMAND, root / "bin"), (SHIM, root / library_folder)]:
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder)
    return root / "bin/cudiag"


@pytest.mark.parametrize("library_folder", ["bin", "lib", "lib64"])
def test_installed_command_finds_its_library_through_a_link(cudiag, library_folder):
    link = cudiag.folder / "link"
    link.symlink_to(lay_out(cudiag.folder / "usr", library_folder))
    outcome = cudiag.spawn(["./link", "run", "printenv", "LD_PRELOAD"]).outcome()
    assert outcome.stdout == f"{cudiag.folder}/usr/{library_folder}/libcudiag.so\n"


@pytest.mark.parametrize(("root", "folder", "words"), [("usr", "share", "is neither in"), ("a b", "lib", "a space")])
def test_library_that_cannot_be_preloaded_runs_nothing(cudiag, root, folder, words):
    outcome = cudiag.spawn([lay_out(cudiag.folder / root, folder), "run", "echo", "ran"]).outcome()
    assert (outcome.status, outcome.stdout) == (1, "")
    assert words in outcome.stderr


def script_for(folder, first_line):
    path = folder / "script"
    path.write_text(f"{first_line}\necho ran\n")
    path.chmod(0o755)
    return path


def test_static_program_or_interpreter_is_said_to_be_unobserved(cudiag, static_parent):
    said = f"cudiag: {static_parent} is statically linked, {UNOBSERVED}"
    by_name = cudiag.run(static_parent.name, PATH=f"/nowhere:{static_parent.parent}")
    assert (by_name.status, by_name.stderr) == (0, said)
    assert cudiag.run(script_for(cudiag.folder, f"#! {static_parent} /bin/true")).stderr == said


@pytest.mark.parametrize("first_line", ["#!/bin/sh", "#!/usr/bin/env sh", "# no interpreter"])
def test_script_runs_without_a_word(cudiag, first_line):
    outcome = cudiag.run(script_for(cudiag.folder, first_line))
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "ran\n", "")


@pytest.fixture
def public():
    """A folder that another user can reach."""
    with tempfile.TemporaryDirectory() as folder:
        if os.getuid() != 0 or os.statvfs(folder).f_flag & os.ST_NOSUID:
            pytest.skip("giving a program privileges needs root, and a file system that honours them")
        os.chmod(folder, 0o755)
        yield Path(folder)


# As setcap writes cap_net_bind_service+ep.
MAY_BIND = struct.pack("<5I", 0x02000001, 1 << 10, 0, 0, 0)


@pytest.mark.extended
@pytest.mark.parametrize(
    ("mode", "capabilities", "options", "said"),
    [
        (0o4755, None, [], "is setuid or setgid"),
        (0o2755, None, [], "is setuid or setgid"),
        (0o755, MAY_BIND, [], "has file capabilities"),
        (0o2745, None, [], None),
        (0o4755, None, ["--no-new-privs"], None),
    ],
    ids=["setuid", "setgid", "capabilities", "setgid with no effect", "setuid with no effect"],
)
def test_program_is_said_to_be_unobserved_if_it_gains_privileges(cudiag, public, mode, capabilities, options, said):
    """A loader that refuses LD_PRELOAD also takes it out of the environment."""
    program = shutil.copy(shutil.which("printenv"), public)
    shutil.chown(program, "daemon", "daemon")
    os.chmod(program, mode)
    if capabilities:
        os.setxattr(program, "security.capability", capabilities)
    as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *options]
    outcome = cudiag.spawn([*as_nobody, lay_out(public, "lib"), "run", program, "LD_PRELOAD"]).outcome()
    assert ("libcudiag.so" in outcome.stdout) == (not said)
    assert outcome.stderr == (f"cudiag: {program} {said}, {UNOBSERVED}" if said else "")


def test_limit_on_file_size_costs_only_the_black_box(cudiag, worker):
    outcome = cudiag.spawn(["sh", "-c", f"ulimit -f 1000; exec {COMMAND} run {worker} fill create exit=3"]).outcome()
    assert (outcome.status, outcome.printed) == (3, ["error[memory-own]"])
    assert "there is no black box (ulimit -f is set)" in outcome.stderr


def test_hooked_functions_give_the_same_results_and_errno(cudiag):
    waits = compile_c(cudiag.folder / "waits", PROGRAMS / "waits.c", "-pthread")
    alone, under = alone_and_under_cudiag(cudiag, [waits])
    assert alone[1].endswith("1 2 3 4 5 6 7\n")
    assert under == alone
