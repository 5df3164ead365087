"""What holds the memory of a pool that refuses, and which lines took it. CuPy is played by programs/site-packages/."""

import os
import re
import shutil
import subprocess
import sys
import textwrap

import pytest
from pythons import EVERY_PYTHON
from simulation import GPU_MIB, MIB, PROGRAMS, best_cause, explanation, only_failure
from support import COMMAND, ROOT, SHIM, SIMULATED

PACKAGES = f"{PROGRAMS}:{PROGRAMS / 'site-packages'}"
LOOP = "while True:\n    step()"
# Each has a step that keeps 10 MiB, at the line with the comment.
HOLDERS = {
    "kept": """
        kept = []
        def step():
            kept.append(cupy.mebibytes(10))  # adds
        """,
    "run.metrics.frames": """
        class Metrics:
            def __init__(self):
                self.frames = {}
        class Run:
            __slots__ = ("metrics",)
        run = Run()
        run.metrics = Metrics()
        def step():
            run.metrics.frames[len(run.metrics.frames)] = cupy.mebibytes(10)  # adds
        """,
    "logs['train']": """
        import collections
        logs = {"train": collections.deque(), "test": []}
        def step():
            logs["train"].append({"frame": cupy.mebibytes(10)})  # adds
        """,
    "metrics['frames']": """
        metrics = {"losses": [], "frames": []}
        def step():
            metrics["losses"].append(0.5)
            metrics["frames"].append(cupy.mebibytes(10))  # adds
        """,
    "logger.records['frame']": """
        class Logger:
            def __init__(self):
                self.records = {"loss": [], "frame": []}
            def log(self, **values):
                for key, value in values.items():
                    self.records[key].append(value)  # adds
        logger = Logger()
        def step():
            logger.log(loss=0.5, frame=cupy.mebibytes(10))
        """,
    "features": """
        features = []
        hooks = [lambda output: features.append(output)]  # adds
        def step():
            hooks[0](cupy.mebibytes(10))
        """,
    "Model.outputs": """
        class Model:
            def __init__(self):
                self.outputs = []
        class Trainer:
            pass
        trainer = Trainer()
        trainer._strategy = Trainer()
        trainer._strategy._module = Model()
        def step():
            trainer._strategy._module.outputs.append(cupy.mebibytes(10))  # adds
        """,
    "seen": """
        def make_hook():
            seen = []
            def hook():
                seen.append(cupy.mebibytes(10))  # adds
            return hook
        hooks = [make_hook()]
        def step():
            hooks[0]()
        """,
    "Recorder.history": """
        class Recorder:
            history = []
        def step():
            Recorder.history.append(cupy.mebibytes(10))  # adds
        """,
}


@pytest.fixture
def program(simulate):
    def program(*parts, python=sys.executable, limit=100, **variables):
        source = "\n".join([f"import cupy; cupy.set_limit({limit})", *map(textwrap.dedent, parts)])
        (simulate.folder / "main.py").write_text(source)
        outcome = simulate.run([python, "-B", "main.py"], PYTHONPATH=PACKAGES, **variables)
        outcome.line_with = lambda text: next(n for n, line in enumerate(source.split("\n"), 1) if text in line)
        return outcome

    return program


def pool_of(outcome):
    return only_failure(outcome)["facts"]["pool"]


@pytest.mark.parametrize("python", EVERY_PYTHON)
@pytest.mark.parametrize("name", HOLDERS)
def test_a_leak_is_named_with_the_line_that_adds_to_it(program, python, name):
    outcome = program(HOLDERS[name], LOOP, python=python)

    assert outcome.printed == ["error[memory-own]"]
    assert best_cause(outcome)["kind"] == "leak"
    assert "CuPy's pool on GPU 0 filled up over 10 steps" in outcome.stderr
    assert f"origin   main.py:{outcome.line_with('# adds')} " in outcome.stderr
    assert re.search(rf"holders  100 MiB +{re.escape(name)}[ ,].* of 10 arrays", outcome.stderr)


def test_a_refusal_by_the_driver_has_its_holders_and_its_call(program):
    outcome = program(HOLDERS["kept"].replace("(10)", "(4096)"), LOOP, limit=0)

    assert best_cause(outcome)["summary"] == "GPU 0 filled up over 19 steps: this is probably a leak"
    assert only_failure(outcome)["call"]["function"] == "cudaMalloc"
    assert "kept grew by 4 GiB a step" in outcome.stderr


def test_holders_are_listed_largest_first_and_each_buffer_once(program):
    outcome = program("""
        def main():
            small, large = cupy.mebibytes(20), cupy.mebibytes(60)
            alias = large
            cupy.mebibytes(30)
        main()
        """)

    assert [(each["name"], each["bytes"]) for each in pool_of(outcome)["holders"]] == [
        ("large", 60 * MIB),
        ("small", 20 * MIB),
    ]
    assert "kind" not in best_cause(outcome)
    assert "at least 10 MiB is missing" in outcome.stderr
    assert "CUPY_GPU_MEMORY_LIMIT" in outcome.stderr


@pytest.mark.parametrize(("name", "kind"), [("tables", None), ("kv_cache", "cache")])
def test_a_list_that_was_filled_earlier_is_no_leak(program, name, kind):
    outcome = program(f"{name} = []\nfor _ in range(9):\n    {name}.append(cupy.mebibytes(10))\ncupy.mebibytes(20)")

    assert best_cause(outcome).get("kind") == kind
    assert "leak" not in explanation(outcome)


@pytest.mark.parametrize(
    "source",
    [
        "data = []\ndef put(item):\n    data.append(item)\nfor _ in range(9):\n    put(cupy.mebibytes(10))\n"
        "for _ in range(9):\n    cupy.mebibytes(20)",
        "def load():\n    data = []\n    for _ in range(9):\n        data.append(cupy.mebibytes(10))\n    return data\n"
        "for _ in range(9):\n    data = load()\n    cupy.mebibytes(20)",
    ],
    ids=["through a function", "afresh in each step"],
)
def test_inputs_that_have_been_loaded_are_no_leak(program, source):
    outcome = program(source)

    assert pool_of(outcome)["holders"][0]["added_at"]
    assert "kind" not in best_cause(outcome)


def test_steps_are_counted_along_the_lists_of_a_dict(program):
    outcome = program("""
        outputs = {layer: [] for layer in range(5)}
        while True:
            for layer in outputs:
                outputs[layer].append(cupy.mebibytes(2))
        """)

    assert "filled up over 10 steps" in outcome.stderr
    assert "a dict of 5 lists of 10 arrays" in outcome.stderr


@pytest.mark.parametrize("python", EVERY_PYTHON)
def test_another_thread_can_fill_a_tuple_during_the_search(program, simulate, python):
    """The search's clock is stopped, so that it reaches its last stage on a busy machine too."""
    shutil.copytree(ROOT / "python/cudiag", simulate.folder / "cudiag")
    outcome = program(
        """
        import cudiag, gc, sys, threading, time
        gc.disable()
        time.monotonic = float
        sys.setswitchinterval(1e-5)
        def work():
            while rows:
                tuple(time.sleep(0) for _ in range(3))
        rows = [[number] for number in range(100000)]
        threading.Thread(target=work).start()
        try:
            while True:
                node = [cupy.mebibytes(10)]
                node.append(node)
        except MemoryError as error:
            cudiag.explain(error)
        rows = None
        """,
        python=python,
    )

    assert "SystemError" not in outcome.stderr
    assert "holders" in outcome.stderr


@pytest.mark.parametrize(("size", "printed"), [(300_000, "memory-request"), (10_000, "memory-own")])
def test_a_broadcast(program, size, printed):
    outcome = program(f"column, row = cupy.ndarray({size}, 1), cupy.ndarray({size})\ncolumn - row")

    assert outcome.printed == [f"error[{printed}]"]
    assert best_cause(outcome)["kind"] == "request"
    assert f"column ({size} x 1) and row ({size}) broadcast to {size} x {size}" in outcome.stderr


@pytest.mark.parametrize(
    ("shape", "said"),
    [("2, 8, 4096, 4096", "make attention scores of 2 x 8 x 4096 x 4096"), ("3 << 26,", "the line uses query (2 x")],
)
def test_attention_scores_are_named_only_if_the_sizes_agree(program, shape, said):
    outcome = program(f"query = key = cupy.ndarray(2, 8, 4096, 64)\n(query, key, cupy.ndarray({shape}))")

    assert said in outcome.stderr


@pytest.mark.parametrize("python", EVERY_PYTHON)
def test_no_code_of_the_programs_runs(program, python):
    outcome = program(
        """
        import atexit, sys
        armed = []
        def trap(*arguments):
            if armed:
                print("ran")
            raise AttributeError
        names = "getattr len iter repr str bool eq contains getitem instancecheck subclasscheck".split()
        traps = {"__%s__" % name: trap for name in names}
        Meta = type("Meta", (type,), dict(traps, __hash__=trap))
        members = dict(traps, __class__=property(trap), __getattribute__=trap, shape=property(trap), items=trap)
        things = [Meta("Thing", (base,), dict(members))() for base in (object, dict, list)]
        array = Meta("Array", (cupy.ndarray,), dict(traps, shape=property(trap, lambda *_: 0)))(1 << 20)
        object.__setattr__(things[0], "inner", cupy.mebibytes(30))
        dict.__setitem__(things[1], type("Key", (), {"__repr__": trap})(), cupy.mebibytes(20))
        list.append(things[2], cupy.mebibytes(10))
        cupy.cuda.memory.OutOfMemoryError.__str__ = trap
        sys.excepthook = lambda *_: armed.append(1)
        cupy.mebibytes(50)
        """,
        python=python,
    )

    assert outcome.stdout == ""
    assert [each["name"] for each in pool_of(outcome)["holders"]] == [
        "things[0].inner",
        "things[1][...]",
        "things[2][...]",
        "array",
    ]


def test_arrays_in_a_reference_cycle_are_told_from_temporaries(program):
    outcome = program("import gc; gc.disable()\nwhile True:\n    node = [cupy.mebibytes(10)]\n    node.append(node)")

    assert re.search(r"holders  90 MiB +with no name: arrays in a reference cycle", outcome.stderr)
    assert "gc.collect()" in outcome.stderr


def test_a_crowded_heap_does_not_hide_the_holder(program):
    """Each look at the clock takes a millisecond, so the time would run out among the rows."""
    clock = "import itertools, time; time.monotonic = itertools.count(step=0.001).__next__"
    outcome = program(clock, "rows = [[number] for number in range(1000000)]", HOLDERS["run.metrics.frames"], LOOP)

    assert pool_of(outcome)["holders"][0]["name"] == "run.metrics.frames"
    assert "is_partial" not in pool_of(outcome)


def test_the_search_ends_on_time_and_says_so(program):
    outcome = program(
        "import itertools, time; time.monotonic = itertools.count(step=0.3).__next__",
        "rows = [[number] for number in range(100000)] + [cupy.mebibytes(90)]\ncupy.mebibytes(20)",
    )

    assert pool_of(outcome)["is_partial"]
    assert "kind" not in best_cause(outcome)


def test_a_file_that_was_edited_during_the_run_gives_no_line(program):
    outcome = program(HOLDERS["kept"], "import os, time; os.utime(__file__, (0, time.time() + 60))", LOOP)

    assert pool_of(outcome)["holders"][0]["name"] == "kept"
    assert "added_at" not in pool_of(outcome)["holders"][0]


@pytest.mark.parametrize("python", EVERY_PYTHON)
def test_asking_keeps_nothing_alive(program, simulate, python):
    shutil.copytree(ROOT / "python/cudiag", simulate.folder / "cudiag")
    outcome = program(
        """
        import cudiag, gc, weakref
        gc.disable()
        def serve():
            batch = cupy.mebibytes(90)
            alive = weakref.ref(batch)
            try:
                cupy.mebibytes(20)
            except MemoryError as error:
                cudiag.explain(error)
            batch = None
            print(alive(), gc.isenabled())
        serve()
        """,
        python=python,
    )

    assert (outcome.status, outcome.stdout) == (0, "None False\n")
    assert re.search(r"holders  90 MiB +batch \(main.py:6\)", outcome.stderr)


@pytest.mark.parametrize("quotes", [True, False])
def test_a_cell_is_quoted_unless_source_is_off(program, quotes):
    outcome = program(
        """
        import linecache
        cell = "kept = []\\nwhile True:\\n    kept.append(cupy.mebibytes(10))\\n"
        linecache.cache["<cell-1>"] = (len(cell), None, cell.splitlines(True), "<cell-1>")
        exec(compile(cell, "<cell-1>", "exec"))
        """.replace("kept.append", 'kept.app" "end'),
        CUDIAG_SOURCE=int(quotes),
    )

    assert "origin   <cell-1>:3 in <module>" in outcome.stderr
    assert ("kept.append" in str(only_failure(outcome))) == quotes


def test_growth_is_as_it_was_at_the_failure(program):
    outcome = program(
        "weights = cupy.mebibytes(30000)\nkept = []",
        "try:\n    while True:\n        kept.append(cupy.mebibytes(10000))",
        "except MemoryError:\n    kept.clear()\nraise SystemExit(1)",
        limit=0,
    )
    growth = only_failure(outcome)["facts"]["growth"]
    lines = [(each["stack"]["python"][0]["line"], each["bytes"], each["allocations"]) for each in growth["lines"]]

    assert outcome.printed == ["warning[memory-own]"]
    assert lines == [(outcome.line_with("kept.append"), 50000 * MIB, 5), (2, 30000 * MIB, 1)]
    assert growth["all"]["history"][-1] == 80000 * MIB
    assert f"growth   48.8 GiB  in 5 allocations at main.py:{outcome.line_with('kept.append')}" in outcome.stderr


def test_intervals_widen_as_time_passes(simulate):
    outcome = simulate.script(
        f"import time\nallocate()\ntime.sleep(0.6)\nallocate()\nallocate({GPU_MIB} * MIB - 1)\ngive_up()"
    )
    growth = only_failure(outcome)["facts"]["growth"]

    assert growth["interval"] >= 2 / 64
    assert len(growth["all"]["history"]) <= 32
    assert (growth["all"]["history"][0], growth["all"]["history"][-1]) == (MIB, 2 * MIB)


@pytest.mark.parametrize(("size", "kind"), [(1024, "leak"), (8192, None)])
def test_many_allocations_from_one_line_are_a_leak(simulate, size, kind):
    outcome = simulate.script(f"while allocate({size} * MIB): pass\ngive_up()")

    assert best_cause(outcome).get("kind") == kind


def test_peek_shows_the_growth_by_line(simulate):
    (simulate.folder / "main.py").write_text(
        "import cupy, time\nweights = cupy.mebibytes(500)\ntime.sleep(0.5)\n"
        "kept = [cupy.mebibytes(10) for _ in range(7)]\nprint(flush=True)\ninput()"
    )
    variables = {**os.environ, "LD_PRELOAD": SHIM, "LD_LIBRARY_PATH": SIMULATED, "PYTHONPATH": PACKAGES}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-B", "main.py"], cwd=simulate.folder, env=variables, **pipes) as job:
        job.stdout.readline()
        shown = subprocess.check_output([COMMAND, "peek", str(job.pid)], text=True)
        job.communicate(b"\n")

    assert re.search(r"500 MiB +steady +\S*main.py:2 ", shown)
    assert re.search(r"70 MiB +(\+70 MiB|steady) +\S*main.py:4 ", shown)


def test_the_html_report_draws_the_growth(program):
    outcome = program(HOLDERS["kept"].replace("# adds", "# <adds>"), LOOP)
    page = subprocess.run([COMMAND, "report", "--html", outcome.logs[0]], capture_output=True, text=True).stdout
    chart = page.partition("By the line that took it")[2]

    assert "<polygon" in chart
    assert re.search(rf"main.py:{outcome.line_with('<adds>')} in step.*: 100 MiB</li>", chart)
    assert "<adds>" not in page
