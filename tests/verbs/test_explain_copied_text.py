"""Text that was copied from a web page, a chat or a terminal gets the answer that the clean text gets."""

import gzip
import html
import re
import subprocess
import textwrap

import pytest
from command import cudiag
from support import COMMAND, ROOT

TRACEBACKS = {path.stem: path.read_text() for path in sorted((ROOT / "tests/verbs/tracebacks").glob("*.txt"))}
SAMPLES = ["torch_bad_index_cold", "torch_oom", "jax_shadowed", "duplicate_gpu", "cupy_wild_kernel", "torch_hidden"]


def answer(text):
    content = text if isinstance(text, bytes) else text.encode()
    done = subprocess.run([COMMAND, "explain", "-"], input=content, capture_output=True, timeout=60, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def each_word(template):
    return lambda text: re.sub(r"[A-Za-z]+", lambda word: template.format(word[0]), text)


def framed(text):
    width = max(map(len, text.splitlines()))
    return "".join(f"\u2502 {line:{width}} \u2502\n" for line in text.splitlines())


def typeset(text):
    text = re.sub(r'"(.*?)"', "\u201c\\1\u201d", text).replace("'", "\u2019")
    return text.replace("-", "\u2011").replace("fi", "\ufb01").replace("...", "\u2026")


COPIES = {
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "doubled spaces": lambda text: text.replace(" ", " \u202f"),
    "typeset": typeset,
    "zero-width characters": lambda text: text.replace("_", "_\u200b").replace("or", "o\xadr"),
    "marks of direction": each_word("\u2066{}\u2069\u200e"),
    "entities": lambda text: html.escape(text).replace(" ", "&nbsp;").replace("_", "&#95;"),
    "entities twice": lambda text: html.escape(html.escape(text)),
    "highlighted html": each_word('<span class="n">{}</span>'),
    "markdown escapes": lambda text: re.sub(r"([_*`\[\]()<>#.+-])", r"\\\1", text),
    "bold": each_word("**{}**"),
    "quoted twice": each_line(lambda line: f"> > {line}"),
    "colours": each_word("\x1b[1;31m{}\x1b(B\x1b[m"),
    "colours in a pager": each_word("^[[31m{}^[[0m"),
    "colours with no escape": each_word("[31m{}[0m"),
    "links": each_word("\x1b]8;;file:///a\x1b\\{}\x1b]8;;\x1b\\"),
    "a frame": framed,
    "nuls": lambda text: text.replace("\n", "\n\0\0", 1),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "srun": each_line(lambda line: f" 3: {line}"),
    "pdsh": each_line(lambda line: f"gpu07: {line}"),
    "mpirun": each_line(lambda line: f"[1,3]<stderr>:{line}"),
    "kubectl": each_line(lambda line: f"[pod/tensorflow-0/main] 2027-01-15T08:00:00.123456789Z {line}"),
    "docker compose": each_line(lambda line: f"\x1b[36mcupy-1  |\x1b[0m {line}"),
    "ray": each_line(lambda line: f"(Worker pid=77, ip=10.0.0.1) {line}"),
}


@pytest.mark.parametrize("copy", COPIES)
def test_the_answer_is_the_same(copy):
    for name in SAMPLES:
        assert answer(COPIES[copy](TRACEBACKS[name])) == answer(TRACEBACKS[name]), name


def at_column(width):
    return each_line(lambda line: "\n".join(line[start : start + width] for start in range(0, len(line), width)))


def at_spaces(width):
    return each_line(lambda line: textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False))


WRAPS = {
    "a terminal of 80 columns": at_column(80),
    "a terminal of 57 columns that drops spaces": lambda text: each_line(str.rstrip)(at_column(57)(text)),
    "a terminal of 132 columns, quoted": lambda text: each_line("> {}".format)(at_column(132)(text)),
    "mail": at_spaces(72),
    "quoted mail": lambda text: each_line("> {}".format)(at_spaces(60)(text)),
    "a panel": lambda text: framed(each_line(lambda line: textwrap.fill(line, 76, break_on_hyphens=False))(text)),
}


def findings(text):
    """A wrapped text has other line numbers, and does not show every space."""
    return re.findall(r"^(?:  (?:from|call|status|later) .*|\d+\. .*)", answer(text), re.MULTILINE)


@pytest.mark.parametrize("wrap", WRAPS)
def test_wrapped_text_shows_the_same_call_statuses_and_causes(wrap):
    assert [name for name, text in TRACEBACKS.items() if findings(WRAPS[wrap](text)) != findings(text)] == []


@pytest.mark.parametrize(
    "message",
    [
        "RuntimeError: CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`",
        "RuntimeError: CUDA error: no kernel image is available for execution on the device",
    ],
)
def test_a_message_may_be_wrapped_at_any_column(message):
    expected = findings(message)
    assert [width for width in range(40, len(message)) if findings(at_column(width)(message)) != expected] == []
    assert [width for width in range(40, len(message)) if findings(at_spaces(width)(message)) != expected] == []


@pytest.mark.parametrize(
    "text",
    [
        "Found a CUDA device, and the training of the model will run on it\nMemoryError: out of memory\n",
        "Found a CUDA device, and the training of the model will run on it\nThe JVM is out of memory\n",
        "gpu07: java.lang.Error: out of memory\n",
    ],
)
def test_lines_that_were_not_wrapped_make_no_failure_together(text):
    assert cudiag("explain", "-", stdin=text).returncode == 1


def test_a_quoted_line_keeps_its_number_in_the_wrapped_text():
    text = at_column(40)("a b " * 30 + "\nRuntimeError: Cannot re-initialize CUDA in forked subprocess.\n")
    assert "  line 4    RuntimeError: Cannot re-initialize CUDA in forked subprocess.\n" in answer(text)


@pytest.mark.parametrize(
    ("copied", "clean"),
    [
        (["`CUBLAS\\_STATUS\\_ALLOC\\_FAILED`,"], ["CUBLAS_STATUS_ALLOC_FAILED"]),
        (["\u201cmemory\u2011own\u201d\r"], ["memory-own"]),
        (["\x1b[1;31merror[memory-own]\x1b[0m:"], ["memory-own"]),
        (["\ufeffcuda", "803\xa0"], ["cuda", "803"]),
        (["CUDA\xa0error:\xa0out\xa0of\r\nmemory"], ["CUDA error: out of memory"]),
        (['{"error": "it failed\\nCUBLAS_STATUS_ALLOC_FAILED"}'], ["it failed: CUBLAS_STATUS_ALLOC_FAILED"]),
    ],
)
def test_an_argument_may_be_copied_too(copied, clean):
    done = cudiag("explain", *copied)
    assert (done.returncode, done.stdout) == (0, cudiag("explain", *clean).stdout)
