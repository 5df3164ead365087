"""Call core/python, built as the library that is the first argument, on this interpreter or on a child of it.

The second argument names a check, which prints what it found as JSON. It runs on Python 3.6.
"""

import argparse
import ctypes
import dis
import json
import os
import signal
import sys
import sysconfig
import threading
import time
import traceback
import types
from ctypes import byref, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p

COMPLETE, TRUNCATED, BROKEN = range(3)
CAPACITY = 64


def struct(*fields):
    return type("struct", (ctypes.Structure,), {"_fields_": fields})


Build = struct(("version", c_uint32), ("free", c_bool), ("debug", c_bool), ("code", c_uint64), ("runtime", c_uint64))
Memory = struct(("read", c_void_p), ("context", c_void_p))
Reader = struct(("memory", Memory), ("layout", c_void_p), ("code_type", c_uint64), ("threads_offset", c_uint64))
List = struct(("count", c_int), ("end", c_int))
Frame = struct(("code", c_uint64), ("instruction", c_int))
Thread = struct(("state", c_uint64), ("pthread", c_uint64), ("native_id", c_int))
Code = struct(("file", c_uint64), ("name", c_uint64), ("table", c_uint64), ("size", c_uint32), ("first_line", c_int))

core = ctypes.CDLL(sys.argv[1])
core.python_memory_of_process.restype = Memory
core.python_reader_open.restype = c_char_p
core.python_walk.restype = core.python_threads.restype = List
core.python_read_code.restype = core.python_read_string.restype = c_bool
api = ctypes.pythonapi
api.PyInterpreterState_Head.restype = api.PyThreadState_Get.restype = c_uint64


def open_reader(process=None):
    """A forked child has everything at the addresses that this process has."""
    runtime = ctypes.cast(getattr(api, "_PyRuntime", None), c_void_p).value or 0
    build = Build(sys.hexversion, bool(sysconfig.get_config_var("Py_GIL_DISABLED")), False, id(types.CodeType), runtime)
    reader = Reader()
    memory = core.python_memory_of_process(process) if process else Memory()
    assert core.python_reader_open(byref(reader), byref(build), memory) is None
    return byref(reader)


def string(reader, address):
    buffer = ctypes.create_string_buffer(1024)
    core.python_read_string(reader, c_uint64(address), buffer, c_size_t(len(buffer)))
    return buffer.value.decode(errors="replace")


def describe(reader, frame):
    code = Code()
    if not core.python_read_code(reader, c_uint64(frame.code), byref(code)):
        return None
    line = core.python_line(reader, byref(code), frame.instruction)
    return [string(reader, code.file), line, string(reader, code.name)]


def threads_of(reader):
    threads = (Thread * CAPACITY)()
    return threads[: core.python_threads(reader, c_uint64(api.PyInterpreterState_Head()), threads, CAPACITY).count]


def stack_of(reader, thread_state):
    frames = (Frame * CAPACITY)()
    walked = core.python_walk(reader, c_uint64(thread_state), frames, CAPACITY)
    return [describe(reader, frame) for frame in frames[: walked.count]], walked.end


def pythons_stack(frame):
    return [[each.filename, each.lineno, each.name] for each in traceback.extract_stack(frame)[::-1]]


def all_code(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from all_code(constant)


def pythons_lines(code):
    if hasattr(code, "co_lines"):
        return [(offset, line or 0) for start, end, line in code.co_lines() for offset in range(start, end, 2)]
    return [(offset, api.PyCode_Addr2Line(ctypes.py_object(code), offset)) for offset in range(0, len(code.co_code), 2)]


def every_instruction():
    reader, compared, wrong = open_reader(), 0, []
    for module in (argparse, dis, threading):
        with open(module.__file__, "rb") as file:
            compiled = compile(file.read(), module.__file__, "exec")
        for code in all_code(compiled):
            ours = Code()
            assert core.python_read_code(reader, c_uint64(id(code)), byref(ours))
            for offset, line in pythons_lines(code):
                compared += 1
                if core.python_line(reader, byref(ours), offset) != line:
                    wrong.append([code.co_name, offset, line])
    return {"compared": compared, "wrong": wrong}


def own_thread():
    """Without the three innermost frames, which are at other lines by the time that Python is asked."""
    stack, end = (lambda: stack_of(open_reader(), api.PyThreadState_Get()))()
    return {"ours": stack[3:], "pythons": pythons_stack(sys._getframe(1)), "complete": end == COMPLETE}


def in_child(work):
    """Fork a child that runs `work`, which writes a line when it is ready. The child ends when this process does."""
    answers, to_parent = os.pipe()
    from_parent, kept_open = os.pipe()
    child = os.fork()
    if child == 0:
        os.close(kept_open)
        work(lambda answer: os.write(to_parent, json.dumps(answer).encode() + b"\n"))
        os.read(from_parent, 1)
        os._exit(0)
    os.close(to_parent)
    return child, json.loads(os.fdopen(answers).readline())


def start_waiting_threads(answer):
    """Each waits at another depth, in a line that says it has arrived."""
    never, arrived, expected = threading.Lock(), threading.Semaphore(0), {}
    never.acquire()

    def note(frame):
        native_id = threading.get_native_id() if sys.version_info >= (3, 11) else 0
        expected[threading.get_ident()] = {"native_id": native_id, "stack": pythons_stack(frame)}
        arrived.release()

    def wait(depth):
        return wait(depth - 1) if depth else (note(sys._getframe()), never.acquire())

    for depth in range(5):
        threading.Thread(target=wait, args=[depth], daemon=True).start()
        arrived.acquire()
    answer(expected)


def waiting_threads(process, expected):
    reader = open_reader(process)
    found = {}
    for thread in threads_of(reader):
        # A thread that has said that it arrived may not yet have returned from saying so.
        for _ in range(100):
            stack, _ = stack_of(reader, thread.state)
            if str(thread.pthread) not in expected or stack == expected[str(thread.pthread)]["stack"]:
                break
            time.sleep(0.05)
        found[thread.pthread] = {"native_id": thread.native_id, "stack": stack}
    return {"ours": found, "pythons": expected}


def other_threads():
    expected = []
    start_waiting_threads(lambda answer: expected.append(json.loads(json.dumps(answer))))
    return waiting_threads(os.getpid(), expected[0])


def other_process():
    return waiting_threads(*in_child(start_waiting_threads))


def start_churning(answer):
    """Threads start and end, and run generators and deep calls in code that is then freed."""
    source = "def churn(n):\n    yield from churn(n - 1) if n else ()\ndef deep(n): return n and deep(n - 1)\n"

    def work():
        for _ in range(5):
            exec(compile(source + "list(churn(20)), deep(400)", "<churn>", "exec"), {})

    def spawn():
        while True:
            worker = threading.Thread(target=work, daemon=True)
            worker.start()
            worker.join()

    for _ in range(3):
        threading.Thread(target=spawn, daemon=True).start()
    answer(None)


def changing_process():
    child, _ = in_child(start_churning)
    reader, walks, caught = open_reader(child), 0, 0
    while walks < 1000 or caught < 20:
        for thread in threads_of(reader):
            stack, _ = stack_of(reader, thread.state)
            walks += 1
            caught += ["<churn>", 3, "deep"] in stack
    running = os.waitpid(child, os.WNOHANG) == (0, 0)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    stack, end = stack_of(reader, api.PyThreadState_Get())
    return {"running": running, "afterwards": threads_of(reader) + stack, "broken": end == BROKEN}


print(json.dumps(globals()[sys.argv[2]]()))
