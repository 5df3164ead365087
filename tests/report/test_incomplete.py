"""Whatever a report could not take into account is named, and its verdict says that it may be incomplete."""

import bz2
import gzip
import json
import lzma
import os
import shutil
import subprocess
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest
from jobs import Logs, call, end, failure, lost_peer
from support import COMMAND

MARK = "(may be incomplete)"


@pytest.fixture
def first(logs):
    """The log of the rank that failed first, beside those of the two others."""
    logs.write_all([0, 2], lost_peer(), end(), ranks=3)
    return logs.write(1, failure("unknown"), end(), ranks=3)


def replace(path, name, change=bytes):
    content = path.read_bytes()
    path.unlink()
    (path.parent / name).write_bytes(change(content))


def test_a_whole_job_is_not_called_incomplete(logs, first):
    (logs.folder / "train.log").write_text('epoch 1\n{"type": "metric", "loss": [1\n')
    (logs.folder / "events.log").write_bytes(b"\x80\0" * 9)
    (logs.folder / "older.log.gz").write_bytes(gzip.compress(b"epoch 0\n"))
    (logs.folder / "checkpoints").mkdir()
    (logs.folder / "cudiag-report.html").write_text(logs.text("--html"))
    report = logs.json()
    assert (report["incomplete"], report["warnings"]) == (False, {"count": 0, "first": []})
    assert MARK not in logs.text()


def in_two_members(content):
    return gzip.compress(content[:100]) + gzip.compress(content[100:])


READABLE = {
    "cudiag-1.log.gz": gzip.compress,
    "cudiag-1.log": gzip.compress,
    "rotated.log.2.gz": in_two_members,
    "renamed.jsonl.gz": lambda content: gzip.compress(content.decode().encode("utf-16")),
    "joined.log": lambda content: gzip.compress(content[:100]) + content[100:],
    "with-a-banner.log": lambda content: b"Starting the job\n" + content,
    "long.log.gz": lambda content: gzip.compress(os.urandom(200_000).hex("\n", 50).encode() + b"\n" + content),
}


@pytest.mark.parametrize("name", READABLE)
def test_a_log_in_a_folder_is_read(logs, first, name):
    replace(first, name, READABLE[name])
    report = logs.json()
    assert (report["first"]["rank"], report["incomplete"]) == (1, False)
    assert report["details"]["failures"][0]["causes"][0]["id"] == "unknown"


def test_a_character_may_lie_across_two_blocks_of_utf16(logs):
    path = logs.write(0, failure("unknown", summary="FIRE"), ranks=1)
    text = path.read_text().replace("FIRE", "\U0001f525")
    path.write_bytes(("\n" * (32767 - text.index("\U0001f525")) + text).encode("utf-16-le"))
    assert logs.json()["first"]["headline"] == "error[unknown]: \U0001f525"


@pytest.mark.parametrize("verb", ["report", "trace"])
def test_a_compressed_pipe(logs, verb):
    content = logs.write(0, {"type": "call", **call()}, failure("unknown")).read_bytes()
    plain, packed = (
        subprocess.check_output([COMMAND, verb, "-"], input=one) for one in (content, gzip.compress(content))
    )
    assert b"cublasCreate" in packed
    assert packed == plain


def test_a_tar_file_of_logs(logs, first):
    with tarfile.open(logs.folder / "logs.tgz", "w:gz") as tar:
        for path in logs.folder.glob("*.log"):
            tar.add(path, path.name)
    assert [process["role"] for process in logs.json("logs.tgz")["processes"]] == ["follower", "first", "follower"]


def with_a_wrong_checksum(content):
    packed = gzip.compress(content)
    return packed[:-8] + bytes([packed[-8] ^ 1]) + packed[-7:]


def as_docker_keeps_it(content):
    return "".join(json.dumps({"log": line}) + "\n" for line in content.decode().splitlines()).encode()


def line(content, index):
    return content.splitlines(keepends=True)[index]


DAMAGE = {
    "xz": ("cudiag-1.log.xz", lzma.compress, "compressed with xz"),
    "bzip2": ("train.log.bz2", bz2.compress, "compressed with bzip2"),
    "zstd": ("cudiag-1.log.zst", lambda content: b"\x28\xb5\x2f\xfd" + content[:9], "compressed with zstd"),
    "gzip twice": ("cudiag-1.log.gz.gz", lambda content: gzip.compress(gzip.compress(content)), "compressed twice"),
    "cut gzip": ("cudiag-1.log.gz", lambda content: gzip.compress(content)[:-4], "compressed data is cut short"),
    "damaged gzip": ("cudiag-1.log.gz", with_a_wrong_checksum, "compressed data is damaged"),
    "gzip after text": ("cudiag-1.log", lambda content: content + gzip.compress(content), "compressed data follows"),
    "utf-16 after utf-8": ("cudiag-1.log", lambda content: content + content.decode().encode("utf-16"), "in UTF-16"),
    "utf-8 after utf-16": ("cudiag-1.log", lambda content: content.decode().encode("utf-16") + content, "in UTF-8"),
    "bad utf-16": ("cudiag-1.log", lambda content: content.decode().encode("utf-16") + b"\0\xdc\n\0", "valid UTF-16"),
    "encrypted": ("cudiag-1.log.gpg", lambda content: b"\x85\x02\x0c\0", "binary data"),
    "cut in a record": ("cudiag-1.log", lambda content: content[:-9], "cut short"),
    "cut before a type": ("cudiag-1.log", lambda content: content + b'{"ty', "cut short"),
    "cut after the header": ("cudiag-1.log", lambda content: line(content, 0), "no record follows this header"),
    "the tail": ("cudiag-1.log", lambda content: content[50:], "first line of this record's log is missing"),
    "a copy of stderr": ("train.log", lambda content: line(content, 1), "name the file to read it"),
    "a failure before a header": ("train.log", lambda content: line(content, 1) + content, "follows no header"),
    "quoted": ("container-json.log", as_docker_keeps_it, "quoted inside other JSON"),
}


def assert_warned(report, name, reason):
    for form in ["", "--markdown", "--html", "--json"]:
        outcome = report(*form.split())
        assert [text for text in outcome.stderr.splitlines() if text.startswith(f"cudiag: {name}:") and reason in text]
        assert MARK in outcome.stdout
        assert reason in outcome.stdout
    findings = json.loads(outcome.stdout)
    assert findings["incomplete"]
    assert findings["warnings"]["first"][0]["file"] == name


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_log_in_a_folder(logs, first, damage):
    name, change, reason = DAMAGE[damage]
    replace(first, name, change)
    assert_warned(logs.report, name, reason)


def test_a_tar_file_that_starts_with_something_else(logs, first):
    with tarfile.open(logs.folder / "cudiag-logs.tar.gz", "w:gz") as tar:
        (logs.folder / "notes").write_text("a note\n" * 20_000)
        tar.add(logs.folder / "notes", "notes")
        tar.add(first, first.name)
    assert_warned(logs.report, "cudiag-logs.tar.gz", "tar archive")


def test_a_zip_file(logs, first):
    with zipfile.ZipFile(logs.folder / "cudiag-logs.zip", "w") as archive:
        archive.write(first)
    assert_warned(logs.report, "cudiag-logs.zip", "compressed with zip")


@pytest.mark.parametrize(
    ("make", "reason"), [(os.mkfifo, "no regular file"), (lambda path: path.symlink_to("gone"), "No such file")]
)
def test_a_logs_name_on_something_else(logs, first, make, reason):
    make(logs.folder / "cudiag-9.log")
    assert_warned(logs.report, "cudiag-9.log", reason)


def test_a_named_file_that_is_not_there(logs, first):
    assert_warned(lambda *form: logs.report(".", "gone", *form), "gone", "No such file")


def test_a_subfolder_with_logs_unless_it_is_named_too(logs, first):
    (logs.folder / "more").mkdir()
    first.rename(logs.folder / "more" / first.name)
    assert_warned(logs.report, "more", "read only if you name it")
    assert not logs.json(".", "./more/")["incomplete"]


@pytest.mark.parametrize("name", ["cudiag-9.log", "train.log", "private"])
def test_what_may_not_be_read(name):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        folder.chmod(0o755)
        Logs(folder).write(0, failure("unknown"), ranks=1).chmod(0o644)
        (Path.mkdir if name == "private" else Path.touch)(folder / name, mode=0)
        command = shutil.copy(COMMAND, folder / "command")
        options = {"cwd": folder, "capture_output": True, "text": True, "user": 65534 if os.geteuid() == 0 else None}
        reason = "may hold logs" if name == "private" else "Permission denied"
        assert_warned(lambda *form: subprocess.run([command, "report", *form], check=False, **options), name, reason)


@pytest.mark.parametrize("form", ["", "--markdown", "--html"])
def test_ranks_with_no_log(logs, first, form):
    first.unlink()
    text = logs.text(*form.split())
    assert MARK in text
    assert "  warning  no log was read from rank 1\n" in text
    assert logs.json()["incomplete"]


def test_many_warnings_are_counted(logs, first):
    for index in range(300):
        (logs.folder / f"cudiag-{index}.log").touch()
    warnings = json.loads(logs.report("--json").stdout)["warnings"]
    assert (warnings["count"], len(warnings["first"])) == (300, 256)
    assert "and 292 more" in logs.report().stdout


def test_the_host_in_a_skipped_logs_name_is_hidden(logs, first):
    replace(first, "cudiag-4242.0-r1-big-secret-77.log.xz", lzma.compress)
    text = logs.report("--markdown").stdout
    assert "cudiag-4242.0-r1-host-2-77.log.xz" in text
    assert "secret" not in text


@pytest.mark.parametrize(
    ("verb", "caveat"), [("trace", "may be incomplete"), ("repro", "first failure may be missing")]
)
def test_the_other_readers_of_logs_say_so_too(logs, verb, caveat):
    path = logs.write(0, {"type": "call", **call()}, failure("unknown"))
    done = subprocess.run(
        [COMMAND, verb, "-"], input=path.read_text()[:-9], capture_output=True, text=True, check=False
    )
    assert done.stderr.startswith("cudiag: -:3: skipped a record that is cut short\n")
    assert caveat in done.stderr
