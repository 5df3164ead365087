"""In a flood, traced calls wait in a queue, and a thread of cudiag's writes them."""

import json
import os
import signal
import sys

import pytest
from simulation import PROGRAMS
from support import COMMAND, ROOT, compile_c

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the thread needs a second processor")

TRACED = {"CUDIAG_TRACE": "cudaGetDeviceCount,cudaMalloc"}
PATHS = f"{PROGRAMS}:{ROOT / 'python'}"
MOST_LOST_BYTES = 128 * 1024

# Each call has the next address, and the program says how many it has made when it ends.
FLOODING = """
import signal, time
from calls import *

get_count = ctypes.CDLL("libcudart.so.12").cudaGetDeviceCount
counts = (c_int * 1_000_000)()
made = 0

def flood(calls=6000):
    global made
    for made in range(made + 1, made + calls + 1):
        get_count(byref(counts, 4 * made))

def writers():
    statuses = []
    for thread in os.listdir("/proc/self/task"):
        try:
            statuses.append(open(f"/proc/self/task/{thread}/status").read())
        except OSError:
            pass
    return [status for status in statuses if "cudiag-trace" in status]

def flood_until_helped():
    while not writers():
        flood(1000)

def say_count():
    print(ctypes.addressof(counts), made, flush=True)
"""

# A seccomp filter, which loads the system call's number and kills the process if it is ftruncate's.
DYING = """
import struct

def die_at_ftruncate():
    number = {"x86_64": 77, "aarch64": 46}[os.uname().machine]
    load, compare, kill, allow = (0x20, 0, 0, 0), (0x15, 0, 1, number), (6, 0, 0, 1 << 31), (6, 0, 0, 0x7FFF0000)
    code = create_string_buffer(struct.pack("HBBI" * 4, *load, *compare, *kill, *allow))
    no_new_privileges, set_seccomp, filter_mode = 38, 22, 2
    libc = Library(None)
    assert libc.prctl(no_new_privileges, 1, 0, 0, 0) == 0
    assert libc.prctl(set_seccomp, filter_mode, struct.pack("HP", 4, ctypes.addressof(code))) == 0
"""


def flooded(simulate, program, *before):
    """The status, the program's output, and each log's lines as they are: a flood is too long for the schema."""
    command = [*before, sys.executable, "-BSc", FLOODING + program]
    logs = simulate.folder.parent / f"{simulate.folder.name}-logs"
    outcome = simulate.run(command, PYTHONPATH=PATHS, CUDIAG_DIR=logs, **TRACED)
    assert "Traceback" not in outcome.stderr
    return outcome, [log.read_text().splitlines(keepends=True) for log in sorted(logs.iterdir())]


def numbers_in(lines, outcome):
    """Those of the calls in the log, and of all that were made."""
    start, made = map(int, outcome.stdout.splitlines()[-1].split())
    calls = [record for record in map(json.loads, lines) if record["type"] == "call"]
    return [(int(call["args"]["count"], 16) - start) // 4 for call in calls], list(range(1, made + 1))


def test_the_thread_takes_no_signal_and_ends_with_the_flood(simulate):
    program = """
import faulthandler
faulthandler.enable()
flood_until_helped()
print(*(line for line in writers()[0].splitlines() if line.startswith("SigBlk")))
while writers():
    time.sleep(0.01)
flood_until_helped()
say_count()
"""
    outcome, (lines,) = flooded(simulate, program)
    blocked = int(outcome.stdout.split()[1], 16)
    logged, made = numbers_in(lines, outcome)

    assert all(blocked >> (number - 1) & 1 for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})
    assert logged == made


@pytest.mark.parametrize(
    "program",
    [
        "os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1]); flood(20000)",
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1]); flood(20000)",
        "flood(4000)",
    ],
)
def test_there_is_no_thread_unless_it_is_useful_and_safe(simulate, program):
    outcome, (lines,) = flooded(simulate, f"{program}; print(len(os.listdir('/proc/self/task'))); say_count()")
    logged, made = numbers_in(lines, outcome)

    assert outcome.stdout.split()[0] == "1"
    assert logged == made


def test_marks_and_failures_keep_their_places(simulate):
    program = """
import cudiag
flood_until_helped()
for _ in range(5):
    flood(777)
    cudiag.mark(str(made))
flood(777)
cublas.cublasSgemm_v2(*[0] * 14)
say_count()
flood(5)
"""
    outcome, (lines,) = flooded(simulate, program)
    records = list(map(json.loads, lines))
    marks = {place: int(record["text"]) for place, record in enumerate(records) if record["type"] == "mark"}
    failure = [record["type"] for record in records].index("failure")
    logged, made = numbers_in(lines[:failure], outcome)

    assert len(marks) == 5
    assert all(numbers_in(lines[:place], outcome)[0] == made[:count] for place, count in marks.items())
    assert logged == made


@pytest.mark.parametrize("start", ["flood_until_helped()", "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"])
def test_a_crash_loses_only_the_last_lines(simulate, start):
    outcome, (lines,) = flooded(simulate, f"{start}; flood(); say_count(); ctypes.string_at(0)")
    logged, made = numbers_in([line for line in lines if line.endswith("\n")], outcome)

    assert outcome.status == -signal.SIGSEGV
    assert logged == made[: len(logged)]
    assert (len(made) - len(logged)) * len(lines[-2]) <= MOST_LOST_BYTES


@pytest.mark.parametrize("calls", [6000, 6123, 6250])
def test_run_recovers_each_call_that_waited(simulate, calls):
    program = f"flood_until_helped(); flood({calls}); say_count(); ctypes.string_at(0)"
    outcome, (lines,) = flooded(simulate, program, COMMAND, "run")
    logged, made = numbers_in(lines, outcome)
    calls = [record for record in map(json.loads, lines) if record["type"] == "call"]

    assert logged == made
    assert list(calls[-1]) == list(calls[100])
    assert json.loads(lines[-1])["causes"][0]["id"] == "crash"


WITH_CALLS_WAITING = """
flood((2 << 20) // len(open(log).readlines()[-1]) - made + 30)
ctypes.string_at(0)
"""
IN_THE_LAST_WRITE = """
while os.path.getsize(log) < (2 << 20) - 200_000:
    flood(1)
resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(log) + 1000, resource.RLIM_INFINITY))
die_at_ftruncate()
flood()
"""


def death_near_the_limit(simulate, dying):
    """The room that is left under a limit of 2 MiB, the length of a line, and the log's records of the limit."""
    program = """
import glob, resource
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
flood(5000)
(log,) = glob.glob(os.environ["CUDIAG_DIR"] + "/*")
"""
    _, (lines,) = flooded(simulate, DYING + program + dying, "env", "CUDIAG_TRACE_LIMIT_MB=2", COMMAND, "run")
    traced = [line for line in lines if json.loads(line)["type"] in ("call", "memory")]
    limits = [record["bytes"] for record in map(json.loads, lines) if record["type"] == "trace_limit"]
    return (2 << 20) - sum(map(len, traced)), len(traced[-1]), limits


def test_run_recovers_no_more_than_the_limit_allows(simulate):
    room, line_length, limits = death_near_the_limit(simulate, WITH_CALLS_WAITING)

    assert 0 <= room < line_length
    assert limits == [2 << 20]


def test_run_has_the_room_of_a_write_that_it_undoes(simulate):
    room, line_length, limits = death_near_the_limit(simulate, IN_THE_LAST_WRITE)

    assert 0 <= room < (line_length if limits else MOST_LOST_BYTES)


def test_run_credits_no_call_to_the_plugin_that_took_its_callers_place(simulate):
    paths = [simulate.plugin(name).removeprefix("load=") for name in ("libfirst.so", "libother.so")]
    program = f"""
import _ctypes
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
first = ctypes.CDLL({paths[0]!r})
first.plugin_allocate(ctypes.c_size_t(512))
flood()
first.plugin_allocate(ctypes.c_size_t(512))
_ctypes.dlclose(first._handle)
ctypes.CDLL({paths[1]!r}).plugin_allocate(ctypes.c_size_t(512))
ctypes.string_at(0)
"""
    _, (lines,) = flooded(simulate, program, COMMAND, "run")
    calls = [record for record in map(json.loads, lines) if record["type"] == "call"]

    assert [call["caller"] for call in calls if call["function"] == "cudaMalloc"] == [paths[0], paths[0], paths[1]]


def test_run_repeats_no_line_of_a_write_that_was_cut_short(simulate):
    """A limit on the size of files cuts the write, and the filter kills the process as it goes to mend that."""
    program = """
import glob, resource
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
flood()
(log,) = glob.glob(os.environ["CUDIAG_DIR"] + "/*")
resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(log) + 1000, resource.RLIM_INFINITY))
die_at_ftruncate()
flood()
"""
    outcome, (lines,) = flooded(simulate, DYING + program, COMMAND, "run")
    addresses = [int(record["args"]["count"], 16) for record in map(json.loads, lines) if record["type"] == "call"]

    assert outcome.status == -signal.SIGSYS
    assert len(addresses) > 6000
    assert addresses == list(range(addresses[0], addresses[-1] + 1, 4))


def test_a_failed_dlclose_keeps_its_error_while_calls_wait(simulate):
    source = simulate.folder / "closing.c"
    source.write_text("""
        #include <dlfcn.h>
        const char *close_and_ask(void *handle)
        {
            char *(*unwatched_dlerror)(void) = dlsym(RTLD_DEFAULT, "dlerror");

            return dlclose(handle) != 0 ? unwatched_dlerror() : "closed";
        }
    """)
    needed = simulate.plugin("libneeded.so").removeprefix("load=")
    library = compile_c(
        simulate.folder / "closing.so", "-shared", "-fPIC", source, "-Wl,--no-as-needed", needed, "-ldl"
    )
    program = f"""
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
close_and_ask = ctypes.CDLL({str(library)!r}).close_and_ask
close_and_ask.restype = ctypes.c_char_p
handle = c_void_p(ctypes.CDLL({needed!r})._handle)
assert close_and_ask(handle) == b"closed"
flood()
print(close_and_ask(handle))
"""
    outcome, _ = flooded(simulate, program)

    assert "not open" in outcome.stdout


def test_a_child_and_its_parent_each_log_their_own_calls(simulate):
    program = """
flood_until_helped()
if os.fork() == 0:
    made = 0
    flood_until_helped()
else:
    flood()
    os.wait()
say_count()
"""
    outcome, logs = flooded(simulate, program)
    logged = [numbers_in(lines, outcome)[0] for lines in logs]
    counts = [int(line.split()[1]) for line in outcome.stdout.splitlines()]

    assert sorted(logged) == [list(range(1, count + 1)) for count in sorted(counts)]


def test_the_thread_leaves_the_low_descriptors_to_a_daemon(simulate):
    program = """
flood_until_helped()
os.closerange(3, 65536)
flood(40)
opened = set()
while writers():
    for _ in range(1000):
        opened.add(descriptor := os.open("/dev/null", os.O_RDONLY))
        os.close(descriptor)
print(*opened or [3])
flood()
say_count()
"""
    outcome, (lines,) = flooded(simulate, program)
    logged, made = numbers_in(lines, outcome)

    assert outcome.stdout.splitlines()[0] == "3"
    assert logged == made


@pytest.mark.parametrize("name", ["libgone.so", 'lib"gone".so'])
def test_a_call_keeps_its_caller_after_that_is_unloaded(simulate, name):
    path = simulate.plugin(name).removeprefix("load=")
    program = f"""
import _ctypes
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
plugin = ctypes.CDLL({path!r})
flood()
for _ in range(3):
    plugin.plugin_allocate(ctypes.c_size_t(512))
_ctypes.dlclose(plugin._handle)
"""
    _, (lines,) = flooded(simulate, program)

    assert [json.loads(line)["caller"] for line in lines if '"cudaMalloc"' in line] == [path] * 3
