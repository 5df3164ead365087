"""What a fault's message says of the guilty launch, from made-up evidence in a real log."""

import re

import pytest
from recorded.altering import altered

PACKAGES = "/venv/lib/python3.12/site-packages"
ATEN = "/pytorch/aten/src/ATen/native/cuda"
HASHED = "c" + "a7" * 25 + "b"


def frame(file, line, function="forward", source=""):
    return {"file": file, "line": line, "function": function, "source": source}


def stack(*frames, **members):
    return {"native": [], "python": list(frames), **members}


def launch(*frames, name="fill", **members):
    return {"name": name, "launched_by": "cuLaunchKernel", "launches": 1, "stack": stack(*frames), **members}


def message(*candidates, log="cupy_wild_kernel", dump=None, **changes):
    facts = {"kernels.candidates": candidates, "kernels.matched_by": "grid", "starting_folder": "/proj"}
    if log == "cupy_wild_kernel":
        facts["culprit"] = {"kernel": candidates[0]["name"], "exception": "illegal_address", **(dump or {})}
    return altered(log, facts | {path.replace("__", "."): value for path, value in changes.items()})


def rows(text, label):
    found = re.search(rf"^  {label} +(.*(?:\n   +.*)*)", text, re.MULTILINE)
    return [line.strip() for line in found[1].splitlines()] if found else []


MAIN = frame("/proj/train.py", 9, "<module>", "step()")
MAIN_TEXT = "train.py:9 in <module>: step()"
MODULE = frame(f"{PACKAGES}/torch/nn/modules/module.py", 1790, "_call_impl")
EMBEDDING = frame(f"{PACKAGES}/torch/nn/functional.py", 2500, "embedding")
MODEL = frame(f"{PACKAGES}/zoo/model.py", 60, source="x = self.tokens(ids)")


def test_a_whole_message():
    triton = frame(f"{PACKAGES}/triton/runtime/jit.py", 700, "run")
    guilty = launch(triton, frame("/proj/ops.py", 4, "op", "fill[grid](x)"), MODULE, MAIN, launches_later=280)
    lines = [frame(f"{PACKAGES}/triton/language/standard.py", 3), frame("/proj/ops.py", 2, source="tl.load(x)")]
    dump = {"access": "read", "block": "(5, 0, 0)", "thread": "(1, 2, 0)", "lines": lines, "is_precise": True}

    assert message(guilty, dump=dump, stack=stack(frame("/proj/train.py", 12))).splitlines()[:6] == [
        "cudiag: error[earlier-fault]: fill read a bad address",
        "  origin   ops.py:4 in op: fill[grid](x)",
        f"             from {MAIN_TEXT}",
        "  kernel   fill (Triton), block 5, thread (1, 2, 0)",
        "             ops.py:2: tl.load(x)",
        "  noticed  train.py:12, 280 launches later, by cuCtxSynchronize = CUDA_ERROR_ILLEGAL_ADDRESS",
    ]


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        (
            [EMBEDDING, MODEL, MODULE, frame(f"{PACKAGES}/zoo/trainer.py", 1), MAIN],
            [MAIN_TEXT, "down to zoo/model.py:60 in forward: x = self.tokens(ids)"],
        ),
        ([frame(f"/cache/a7/{HASHED}.py", 5), frame("<eval_with_key>.3", 4), MAIN], [MAIN_TEXT]),
        ([frame("<string>", 1), MODULE, MAIN], [MAIN_TEXT]),
        ([frame("<string>", 1, "<module>")], ["<string>:1 in <module>"]),
        ([MODULE, MODEL, frame("/venv/bin/serve", 8)], ["zoo/model.py:60 in forward: x = self.tokens(ids)"]),
        (
            [frame("/src/torch/mine.py", 3), frame("/usr/lib/python3.12/threading.py", 1)],
            ["/src/torch/mine.py:3 in forward"],
        ),
    ],
)
def test_which_frames_are_the_origin(frames, expected):
    assert rows(message(launch(*frames)), "origin") == expected


def test_the_origin_has_at_most_six_lines():
    assert len(rows(message(launch(MODEL, *(frame("/proj/a.py", line) for line in range(1, 20)))), "origin")) == 6


def test_candidates_that_read_the_same_are_one():
    assert rows(message(launch(MODULE, MAIN), launch(EMBEDDING, MAIN)), "origin") == [MAIN_TEXT]


def test_suspects_are_shown_where_they_differ():
    helper = frame("/proj/ops.py", 4)
    text = message(launch(helper, frame("/proj/a.py", 1), MAIN), launch(helper, frame("/proj/a.py", 2), MAIN))

    assert not rows(text, "origin")
    assert rows(text, "suspects")[1:] == ["a.py:1 in forward", "a.py:2 in forward"]


def test_one_candidate_among_lost_ones_is_no_origin():
    text = message(launch(MAIN), kernels__more_candidates=True)

    assert not rows(text, "origin")
    assert rows(text, "suspects")[1:] == [MAIN_TEXT, "or a launch that was not kept"]


def test_a_cut_list_keeps_the_programs_own_kernel():
    many = [launch(frame("/proj/a.py", line), name="_ZN2at6native4fillEv") for line in range(1, 30)]
    text = message(*many, launch(MAIN, name="mine"), log="wild_kernel", kernels__matched_by="unfinished")

    assert rows(text, "suspects")[1] == f"mine, at {MAIN_TEXT}"


def test_a_graph_and_a_backward_pass():
    guilty = launch(replayed_at=stack(frame("/proj/a.py", 7)), stack=stack(MAIN, is_forward=True))
    text = message(guilty)

    assert rows(text, "graph") == ["captured there, and replayed at a.py:7 in forward"]
    assert rows(text, "backward")


def native(symbol, *lines):
    return {"object": "/proj/app", "offset": "0x10", "symbol": symbol, "lines": list(lines)}


def test_nvccs_stubs_are_passed_over():
    header = native("", frame("/usr/local/cuda/include/cuda_runtime.h", 216, "cudaLaunchKernel<char>"))
    stub = frame("/tmp/tmpxft_1_app.cudafe1.stub.c", 14, "_Z23__device_stub__Z4fillPiPi")
    inlined = native(
        "main", stub, frame("/proj/app.cu", 3, "_Z4fillPi"), frame("/proj/app.cu", 20, "", "fill<<<1, 1>>>(x);")
    )
    text = message(launch(name="_Z4fillPi", stack={"python": [], "native": [header, inlined]}))

    assert rows(text, "origin") == ["app.cu:20 in main: fill<<<1, 1>>>(x);"]
    assert "-g" not in text


def test_without_debug_information_the_function_is_given():
    frames = [native("_Z23__device_stub__Z4fillPiPi"), native("_Z4fillPi"), native("main")]
    guilty = launch(name="_Z4fillPi", stack={"python": [], "native": frames}, launched_at=frames[0])
    text = message(guilty, dump={"has_line_table": False})

    assert rows(text, "origin") == ["main() in app"]
    assert "with -g" in text
    assert "with -lineinfo" in text


FREED = {"name": "2", "address": "0x7f0000000000", "place": "freed", "allocated": 4096, "freed_by": "cudaFree"}


@pytest.mark.parametrize(
    ("target", "headline", "argument"),
    [
        ("0x7f0000000010", "memory that was freed", ["2 points to memory that was freed", "freed by cudaFree"]),
        (None, "a bad address", ["2 looks like a pointer to memory that was freed", "freed by cudaFree"]),
        ("0x7e0000000000", "a bad address", []),
    ],
)
def test_an_argument_is_blamed_as_firmly_as_the_target_allows(target, headline, argument):
    text = message(launch(MAIN), dump={"arguments": [FREED], **({"target": {"address": target}} if target else {})})

    assert text.splitlines()[0].endswith(headline)
    assert rows(text, "argument") == argument


def test_a_process_that_ended_before_any_call_failed():
    text = altered("pinpoint_kernel", {"occasion": "core_dump", "call": None, "inside": [], "culprit.status": 716})

    assert text.startswith("cudiag: error[earlier-fault]: scatter_rows used a misaligned address")
    assert "restart" not in text


GATHER = 'idx_dim >= 0 && idx_dim < index_size && "scatter gather kernel index out of bounds"'


@pytest.mark.parametrize(
    ("expression", "frames", "headline"),
    [
        (GATHER, [EMBEDDING, MAIN], "an embedding was given"),
        (GATHER, [EMBEDDING, frame("/proj/a.py", 1, source="self.position_embeddings(at)")], "of positions"),
        (GATHER, [frame("/proj/a.py", 1, source="q.gather(1, a)")], "a gather was given"),
        (GATHER, [frame("/proj/a.py", 1, source="F.one_hot(a, 7)")], "one_hot was given"),
        (GATHER, [frame("/proj/a.py", 1, source="F.one_hot(q.gather(1, a))")], "a lookup, a gather or a scatter"),
        ('-sizes[i] <= index && index < sizes[i] && "index out of bounds"', [MAIN], "a tensor was indexed"),
        ("cur_target >= 0 && cur_target < n_classes", [MAIN], "class label"),
        ("target_val >= zero && target_val <= one", [MAIN], "a target outside 0 to 1"),
        ("probability tensor contains either `inf`, `nan` or element < 0", [MAIN], "NaN"),
        ("index out of bounds: 0 <= tmp4 < 100", [MAIN], "for a size of 100"),
        ("something else", [MAIN], "fill failed an assertion"),
    ],
)
def test_what_an_assertion_means(expression, frames, headline):
    line = f"{ATEN}/A.cu:1: operator(): block: [0,0,0], thread: [0,0,0] Assertion `{expression}` failed."
    text = message(launch(*frames), log="torch_bad_label", kernels__assertion=line)

    assert headline in text.splitlines()[0]
    assert "operator" not in text
    assert "CUDA_LAUNCH_BLOCKING" not in text


def test_a_long_fix_is_broken_between_sentences():
    lines = rows(message(launch(MAIN), dump={"arguments": [FREED]}), "fix")

    assert lines[:2] == [
        "If that argument is a pointer, it is the likely cause.",
        "Free that memory only after its last use, or pass the pointer that replaced it.",
    ]


def test_a_line_and_its_backward_pass_are_one_origin():
    text = message(launch(MAIN), launch(stack=stack(MAIN, is_forward=True)))

    assert rows(text, "origin") == [MAIN_TEXT]
    assert "either" in rows(text, "backward")[0]


def test_one_call_that_reaches_two_lines_of_a_package_is_the_origin_and_they_are_suspects():
    text = message(launch(MODEL, MAIN), launch(MODEL | {"line": 61}, MAIN))

    assert rows(text, "origin") == [MAIN_TEXT]
    assert [row.split()[0] for row in rows(text, "suspects")[1:]] == ["zoo/model.py:60", "zoo/model.py:61"]
