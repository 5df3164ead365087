"""Ask cudiag for a report from many kinds of Python code, and print the stack that Python itself saw in each.

The arguments name the cases. It runs on Python 3.6, so it uses no newer syntax.
"""

import asyncio
import atexit
import ctypes
import gc
import json
import sys
import threading
import traceback


class Interface(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("last", ctypes.c_void_p),
        ("mark", ctypes.CFUNCTYPE(None, ctypes.c_char_p)),
        ("report", ctypes.CFUNCTYPE(ctypes.c_int)),
    )


cudiag = Interface.in_dll(ctypes.CDLL(None), "cudiag_api")
runtime = ctypes.CDLL("libcudart.so.12")


def report(*ignored):
    stack, _ = traceback.extract_stack(), cudiag.report()
    print(json.dumps([{"file": each.filename, "line": each.lineno, "function": each.name} for each in stack[::-1]]))


def run(source, file):
    exec(compile(source, file, "exec"), {"report": report})


def plain_calls():
    (lambda: report())()


def call_over_several_lines():
    max(
        1,
        len(
            [report()],
        ),
    )


def generators():
    def inner():
        yield
        yield report()

    def outer():
        yield from inner()

    list(outer())


def exception_thrown_into_generator():
    def inner():
        try:
            yield
        except KeyError:
            yield report()

    def outer():
        yield from inner()

    generator = outer()
    next(generator)
    generator.throw(KeyError())


def coroutines():
    async def items():
        await asyncio.sleep(0)
        yield report()

    async def consume():
        async for _ in items():
            pass

    asyncio.new_event_loop().run_until_complete(consume())


def comprehensions():
    return [{key: list(report() for _ in "x") for key in "k"} for _ in "y"]


def class_body():
    class Outer:
        class Inner:
            value = report()


def specialised_constructor():
    """Once it is hot, 3.13 and later put a frame of their own under __init__."""

    class Layer:
        def __init__(self, last):
            if last:
                report()

    for count in range(200):
        Layer(count == 199)


def callback_from_c():
    sorted([1], key=lambda _: ctypes.CFUNCTYPE(None)(report)())


def collection_in_a_prologue():
    """Up to 3.11, making a cell can start a collection while the frame that wants the cell is still incomplete."""

    def with_cells(first=1, second=2, third=3, fourth=4):
        return lambda: (first, second, third, fourth)

    def collecting(phase, information):
        gc.callbacks.clear()
        report()

    thresholds = gc.get_threshold()
    gc.collect()
    gc.set_threshold(2)
    gc.callbacks.append(collecting)
    with_cells()
    gc.collect()
    gc.set_threshold(*thresholds)


def traced():
    def trace(frame, event, argument):
        return trace

    sys.settrace(trace)
    plain_calls()
    sys.settrace(None)


def executed_text():
    run("\n\ndef made():\n    eval('report()')\nmade()", "<cell 3>")


def file_with_no_name():
    run("report()", "")


def run_function(name, file):
    run(f"def {name}(): report()\n{name}()", file)


def latin_1_names():
    run_function("größe", "/données/é.py")


def two_byte_names():
    run_function("层", "/模型/训练.py")


def four_byte_names():
    run_function("\U00020000", "/\U0001f680" * 90)


def name_of_a_string_subclass():
    class Path(str):
        pass

    run("report()", Path("/模型/subclass.py"))


def name_that_looks_like_a_traceback():
    run("report()", 'a", line 7 in b\n  File "c.py')


def undecodable_file_name():
    run("report()", "/caf\udce9.py")


def very_long_name():
    run("report()", "层" * 5000)


def many_long_names(depth=60):
    scope = {"descend": many_long_names if depth else report}
    exec(compile(f"descend({depth - 1})", f"/{depth}" * 200, "exec"), scope)


def very_deep(depth=900):
    return very_deep(depth - 1) if depth else report()


def long_function():
    body = "    x = [x, x, x, x][0]\n" * 3000 + "\n" * 70000 + "    while x:\n" + "\n" * 300 + "        x = report()\n"
    run(f"def long(x):\n{body}long(1)", "long.py")


def thread():
    """In a free-threaded 3.14 it runs its own copy of the bytecode."""
    worker = threading.Thread(target=specialised_constructor)
    worker.start()
    worker.join()


def at_exit():
    atexit.register(report)


def greenlets():
    import greenlet

    def child():
        parent.switch()
        report()

    parent = greenlet.getcurrent()
    other = greenlet.greenlet(child)
    other.switch()
    other.switch()


def subinterpreter():
    import _testcapi

    source = f"import sys; sys.path.insert(0, {sys.path[0]!r}); import python_stacks; python_stacks.report()"
    assert _testcapi.run_in_subinterp(source) == 0  # enters the subinterpreter


if __name__ == "__main__":
    runtime.cudaFree(None)
    for case in sys.argv[1:]:
        cudiag.mark(case.encode())
        globals()[case]()
