"""The shape of what reaches stderr."""

import os
import pty
import re
import socket
import unicodedata

import pytest
from simulation import IMMEDIATE, diagnostic_lines, explanation

MOST_LINES = 25
ESCAPE = "\x1b["
HOSTILE_NAMES = {
    "controls": "bad\x1b[2J\r\ncudiag: error[forged]\a\x7f\x9bname",
    "invalid UTF-8": os.fsdecode(b"bad\xff\xc0\xaf\xed\xa0\x80name"),
    "formats and quotes": 'bad%s%n"\\name',
}


def printed_on_a_terminal(simulate, **variables):
    reader, terminal = pty.openpty()
    with os.fdopen(reader, "rb", buffering=0) as screen, os.fdopen(terminal, "wb"):
        simulate(f"redirect-stderr={os.ttyname(terminal)} {IMMEDIATE}", TERM="xterm", **variables)
        os.write(terminal, b"\0")
        shown = b""
        while not shown.endswith(b"\0"):
            shown += screen.read(4096)
    return shown.decode()


def test_a_headline_and_indented_lines(simulate):
    outcome = simulate(IMMEDIATE)

    assert outcome.stderr.splitlines() == diagnostic_lines(outcome)
    assert diagnostic_lines(outcome)[-1].split()[0] == "log"


def test_a_ranks_headline_ends_with_its_rank_and_host(simulate):
    host = socket.gethostname().partition(".")[0]

    assert re.search(
        rf"rank 3\b.*{re.escape(host)}\S*$", diagnostic_lines(simulate(IMMEDIATE, RANK=3, WORLD_SIZE=8))[0]
    )


def test_many_owners_and_neighbours_still_fit(simulate):
    owners = " ".join(f"{simulate.plugin(f'libowner{index}.so')} plugin-allocate=1536" for index in range(30))
    neighbours = ",".join(f"{5000000 + index}:768" for index in range(30))
    lines = simulate(f"{owners} {IMMEDIATE}", SIMULATED_NEIGHBOURS=neighbours).stderr.splitlines()

    assert len(lines) <= MOST_LINES
    assert lines[-1].split()[0] == "log"


def test_many_kernels_still_fit(simulate):
    launches = " ".join(f"launch=kernel_{index}" for index in range(100))
    outcome = simulate(f"{launches} sync", SIMULATED_FAULTING_KERNEL="kernel_99")

    assert len(outcome.stderr.splitlines()) <= MOST_LINES
    assert "kernel_99" in outcome.stderr


def test_colour_on_a_terminal(simulate):
    assert ESCAPE in printed_on_a_terminal(simulate)


def test_no_colour_on_request(simulate):
    shown = printed_on_a_terminal(simulate, NO_COLOR=1)

    assert shown.startswith("cudiag: error[memory-own]")
    assert ESCAPE not in shown


def test_no_colour_in_a_pipe(simulate):
    outcome = simulate(f"{IMMEDIATE} exit=1", TERM="xterm")

    assert outcome.printed
    assert ESCAPE not in outcome.stderr


@pytest.mark.parametrize("name", HOSTILE_NAMES.values(), ids=HOSTILE_NAMES)
@pytest.mark.parametrize("bearer", ["kernel", "library", "gpu"])
def test_any_name_stays_text(simulate, bearer, name):
    if bearer == "kernel":
        outcome = simulate([f"launch={name}", "sync", "exit=1"], SIMULATED_FAULTING_KERNEL=name, CUDIAG_TRACE=1)
    elif bearer == "library":
        outcome = simulate(
            [simulate.plugin(name), "plugin-allocate=71680", *IMMEDIATE.split(), "exit=1"], CUDIAG_TRACE=1
        )
    else:
        outcome = simulate(f"{IMMEDIATE} exit=1", SIMULATED_GPU_NAME=name)

    assert len(outcome.printed) == 1
    assert re.search("bad.*name", outcome.stderr)
    assert "bad" in explanation(outcome)
    assert "\N{REPLACEMENT CHARACTER}" not in outcome.stderr
    assert {character for character in outcome.stderr if unicodedata.category(character) == "Cc"} == {"\n"}


@pytest.mark.parametrize(("style", "spelled"), [("text", r"a\xe2\x80\xaeb"), ("json", r"a\u202eb")])
def test_a_control_of_direction_is_spelled_out(simulate, style, spelled):
    name = "a\u202eb\u2066\u200f\u061c\u2028"
    outcome = simulate([f"launch={name}", "sync"], SIMULATED_FAULTING_KERNEL=name, CUDIAG_STDERR=style)

    assert spelled in outcome.stderr
    assert set(name) & set(outcome.stderr) == {"a", "b"}


def test_a_name_in_another_script_is_kept(simulate):
    assert "行列の積" in simulate("launch=行列の積 sync", SIMULATED_FAULTING_KERNEL="行列の積").stderr


def test_nothing_is_printed_into_a_file_that_took_the_place_of_stderr(simulate):
    program = "os.close(2); mine = open('mine', 'w'); print(mine.fileno()); steer(FAIL='cublasCreate_v2=1'); blas()"
    outcome = simulate.script(program)
    assert (outcome.stdout, len(outcome.of_type("failure"))) == ("2\n", 1)
    assert (simulate.folder / "mine").read_text() == ""


def test_the_real_stderr_may_be_marked_close_on_exec(simulate):
    assert len(simulate.script("os.set_inheritable(2, False); steer(FAIL='cublasCreate_v2=1'); blas()").printed) == 1
