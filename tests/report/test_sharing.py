"""The forms that leave the machine: what they hold, what they hide, and that a log's text stays text."""

import html
import json
import re
import subprocess
from html.parser import HTMLParser

import pytest
from jobs import GIB, NIGHT, UUID, call, end, failure, gpu, lost_peer, memory, write_the_night
from support import COMMAND, ROOT

FORMS = ["--markdown", "--json", "--html"]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, wanted):
        return [attributes for tag, attributes in self.elements if tag == wanted]


def test_markdown(logs):
    stack = {"native": [], "python": [{"file": "/home/ada/train.py", "line": 81, "function": "forward"}]}
    logs.write(1, failure("memory-own", stack=stack), end(), ranks=2, os="Rocky Linux 9.4")
    logs.write(0, lost_peer(), ranks=2)
    assert logs.text("--markdown") == (ROOT / "tests/report/expected.md").read_text()


def test_json_has_the_members_that_the_manual_describes(logs):
    write_the_night(logs)
    logs.write(0, failure("earlier-fault", 4))
    logs.write(0, {"type": "snapshot", "facts": {}}, restart=0, step="1")
    report = logs.json()
    details = report.pop("details")
    first = {"rank": 17, "pid": 1001, "host": "node02", "time": NIGHT, "cause": "memory-neighbour"}

    assert report["job"] == {"id": "4242", "restart": 0, "step": "0", "logs": 61, "ranks": 64}
    assert (report["format"], report["verdict"], report["redacted"], report["unread"]) == (1, "first", False, 0)
    assert report["first"] == {**first, "headline": "error[memory-neighbour]: GPU 0 is full"}
    assert report["no_log"] == {"ranks": "60-63", "count": 4}
    assert [(group["role"], group["ranks"]) for group in report["groups"]] == [
        ("other", "0"),
        ("follower", "1-16,18-47"),
        ("follower", "48-59"),
    ]
    assert {**first, "role": "first"} in report["processes"]
    assert details["failures"][0]["text"] in logs.text()

    manual = (ROOT / "docs/report.md").read_text()
    members = [
        *report,
        *details,
        *report["job"],
        *report["groups"][0],
        *report["differences"][1],
        *details["memory"][0],
    ]
    assert [name for name in members if f"`{name}`" not in manual] == []


def test_html_draws_the_ranks_and_the_owners_and_loads_nothing(logs):
    samples = [memory(second - 100, libtorch=second * GIB // 2, libphysics=GIB) for second in range(100)]
    logs.write(1, *samples, failure("memory-own"))
    logs.write_all([0, 2, 3], lost_peer())
    source = logs.text("--html")
    page = Page(source)

    assert len(page.all("circle")) == 4
    assert len(page.all("polygon")) == 4
    for words in [
        "libtorch.so: ",
        "libphysics.so: ",
        "libc10_cuda.so: 30 GiB",
        "rank 1 on host-1: memory-own, +0.000 s",
    ]:
        assert words in page.text
    assert not re.search(r"<script|<link|src=|href=|url\(|@import|https?:", source)


SECRETS = ["ada", "grace", "node02", "node07", "example.org", "bobs_secret_model", UUID[4:12], "7ffd5c634888"]
SECRETS += ["10.1.2.3", "fe80::1ff", "model.cubin", "pbs7", "rack-b"]


def write_secrets(logs):
    evidence = [
        "49 GiB  pid 77 bobs_secret_model",
        "node02 lost node07.hpc.example.org at 10.1.2.3<4000> and fe80::1ff, on 0x7ffd5c634888",
        "/scratch/ada_runs/model.cubin, /global/homes/g/grace/x, /data/grace, libcurand (10.4.0.35), a.so+0x1a2b3c",
    ]
    facts = {
        "call": call("cuModuleLoad", module="0x7ffd5c634888", fname="model.cubin", n=512, op="CUBLAS_OP_N", null="0x0"),
        "gpus": [gpu(processes=[{"pid": 77, "name": "bobs_secret_model"}])],
        "variables": {"CUDA_VISIBLE_DEVICES": UUID[:12], "SLURMD_NODENAME": "rack-b"},
        "copies": [{"path": "/opt/libcurand.so.10.4.0.35", "version": "10.4.0.35"}],
    }
    path = logs.write(17, failure("unknown", evidence=evidence, **facts), job="12.pbs7.example.org")
    path.rename(logs.folder / "cudiag-r17-node02-1.log")
    logs.write(63, lost_peer(), job="12.pbs7.example.org")


@pytest.mark.parametrize("form", FORMS)
def test_secrets_are_hidden_unless_asked_for(logs, form):
    write_secrets(logs)
    hidden, shown = logs.text(form), logs.text(form, "--no-redact")
    assert [secret for secret in SECRETS if re.search(rf"(?<![a-z]){secret}", hidden)] == []
    assert [secret for secret in SECRETS if secret not in shown] == []


def test_each_secret_has_one_pseudonym_and_the_diagnostic_keeps_its_use(logs):
    write_secrets(logs)
    failure = json.loads(logs.text("--json"))["details"]["failures"][0]
    assert failure["text"] == (
        """\
cudiag: error[unknown]: the summary of unknown (rank 17 on host-2)
  evidence 49 GiB  pid 77 process-1
  evidence host-2 lost host-3 at ip-1<4000> and ip-2, on address-1
  evidence /scratch/user-2/text-1, /global/homes/g/user-3/x, /data/user-3, libcurand (10.4.0.35), a.so+0x1a2b3c
  fix      Fix it.
  call     cuModuleLoad(module=address-1, fname=text-1, n=512, op=CUBLAS_OP_N, null=0x0) = CUBLAS_STATUS_ALLOC_FAILED
  log      cudiag-r17-host-2-1.log
"""
    )
    assert failure["facts"]["variables"]["CUDA_VISIBLE_DEVICES"] == failure["facts"]["gpus"][0]["uuid"] == "GPU-uuid-1"


def test_a_home_in_an_unusual_place_is_known_from_the_environment(logs):
    logs.write(0, failure("unknown", evidence=["/gpfs/dept/x17/train.py, /project/lovelace/out"]))
    text = logs.text("--markdown", USER="lovelace", HOME="/gpfs/dept/x17")
    assert re.search(r"evidence /home/(user-\d)/train.py, /project/\1/out\n", text)


def test_a_host_that_left_no_log_is_hidden_too(logs):
    logs.write(0, lost_peer(evidence=["node31 is down; closed by remote peer big-box.lab<4711>, node31; peer access"]))
    assert "host-2 is down; closed by remote peer host-3<4711>, host-2; peer access" in logs.text("--markdown")


def test_a_host_with_an_ordinary_name_spoils_no_sentence(logs):
    logs.write(0, failure("memory-own", summary="the memory is full"), host="memory")
    assert "error[memory-own]: the memory is full (rank 0 on host-1)" in logs.text("--markdown")


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("/opt/app/user/train.py:12 in train", None),
        ("/src/user/main.c", None),
        ("/scratch/libops.so.1+0x1a2b3c", None),
        ("/env/site-packages/app/users/models/net.py", None),
        ("/home/ada/app/user/models/net.py", "/home/user-N/app/user/models/net.py"),
        ("/home/user/train.py", "/home/user-N/train.py"),
        ("/afs/site/user/g/grace/train.py", "/afs/site/user/g/user-N/train.py"),
        ("/user/grace.hopper", "/user/user-N"),
        ("/users/grace.h", "/users/user-N"),
        ("/home/grace.py", "/home/user-N"),
        ("/user/grace.cu/train.py", "/user/user-N/train.py"),
        ("/env/site-packages/a:/user/grace/a", "/env/site-packages/a:/user/user-N/a"),
        ("/home/ada/a /user/grace/a", "/home/user-N/a /user/user-N/a"),
    ],
)
def test_a_file_is_distinguished_from_a_person(logs, path, shown):
    logs.write(0, failure("unknown", evidence=[path]))
    assert f"  evidence {shown or path}\n" in re.sub(r"user-\d", "user-N", logs.text("--markdown"))


def with_texts(value, text):
    """Every text in `value` becomes `text`."""
    if isinstance(value, dict):
        return {name: member if name == "type" else with_texts(member, text) for name, member in value.items()}
    if isinstance(value, list):
        return [with_texts(item, text) for item in value]
    return text if isinstance(value, str) else value


def write_everywhere(logs, text, **facts):
    members = dict.fromkeys(["host", "program", "job", "step", "kernel", "array_task"], text)
    record = failure("unknown", evidence=[""], **facts)
    logs.write(0, with_texts(memory(-1, a=1), text), *[with_texts(record, text)] * 9, **members)
    for rank in range(1, 9):
        logs.write(rank, with_texts(failure("unknown", 1), f"{rank}{text}"), **members)


@pytest.mark.parametrize("text", ['</pre><script>"&\x1b[2J\x9b\x7f\r\n```\n# @someone', "```"])
def test_text_from_a_log_stays_text(logs, text):
    write_everywhere(logs, text)
    outputs = {form: logs.text("--no-redact", *form.split()) for form in ["", *FORMS]}
    for output in outputs.values():
        assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", output)
    assert json.loads(outputs["--json"])["first"]["host"] == text

    page = Page(outputs["--html"])
    assert not page.all("script")
    assert text[:16] in page.text

    outside_fences = re.sub(r"(?ms)^```text\n.*?^ {0,3}```+ *\n", "", outputs["--markdown"])
    assert not re.search("script|someone|`", outside_fences)


CONTROLS = "\x85\u061c\u200e\u200f\u2028\u2029\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def test_controls_of_direction_are_spelled_out_and_letters_are_not(logs):
    text = f"\u05d0{CONTROLS}"
    write_everywhere(logs, text)
    (logs.folder / f"cudiag-{text}.log").touch()
    outcomes = {form: logs.report("--no-redact", *form.split()) for form in ["", *FORMS]}
    for outcome in outcomes.values():
        assert not set(CONTROLS) & set(outcome.stdout + outcome.stderr)
        assert "\u05d0\\xc2\\x85\\xd8\\x9c\\xe2\\x80\\x8e" in outcome.stderr
    assert "\\xe2\\x80\\xae" in outcomes[""].stdout
    assert json.loads(outcomes["--json"].stdout)["first"]["host"] == text


@pytest.mark.parametrize("form", [[], ["--perfetto"]])
def test_a_trace_spells_them_out_too(logs, form):
    path = logs.write(0, {"type": "call", **call(f"f{CONTROLS}")}, {"type": "mark", "text": CONTROLS}, host=CONTROLS)
    output = subprocess.check_output([COMMAND, "trace", *form, path], text=True)
    assert re.search(r"\\xe2\\x80\\xae|\\u202e", output)
    assert not set(CONTROLS) & set(output)


def test_markdown_is_within_githubs_limit_whatever_the_log_holds(logs):
    libraries = [{"path": "", "package": "", "version": ""}] * 100
    variables = {f"V{index}": "" for index in range(100)}
    write_everywhere(logs, "\x01" * 3000, libraries=libraries, variables=variables, history=[call()] * 50)
    markdown = logs.text("--markdown", "--no-redact")
    assert 30_000 < len(markdown) < 65_536
    assert markdown.count("```text\n") == markdown.count("\n```\n")


def test_one_form_at_a_time(logs):
    outcome = logs.report("--json", "--html")
    assert (outcome.status, outcome.stderr.split("\n")[0]) == (2, "cudiag: choose one of --markdown, --html and --json")


@pytest.mark.parametrize("form", ["--markdown", "--html", "--json"])
def test_every_row_that_the_process_printed_is_in_every_form(logs, simulate, form):
    rows = simulate("mark=step fill blas").stderr.splitlines()
    text = logs.text(form, "--no-redact")
    shown = json.loads(text)["details"]["failures"][0]["text"] if form == "--json" else html.unescape(text)

    assert len(rows) > 5
    assert [row for row in rows if row not in shown and not row.startswith("  log ")] == []


def test_members_that_are_new_to_us_pass_through_exactly_and_redacted(logs):
    later = {"path": "/home/grace/model.py", "size": 2**63 + 1}
    logs.write(0, {**failure("memory-own", later=later), "later": [later]}, ranks=1)
    (shown,) = json.loads(logs.text("--json"))["details"]["failures"]

    assert shown["later"] == [shown["facts"]["later"]] == [{"path": "/home/user-2/model.py", "size": 2**63 + 1}]


def test_a_job_of_more_ranks_than_a_log_has_items_is_listed_whole(logs):
    logs.write_all(range(0, 2400, 2), {"type": "end", "status": 1, "counted": 0}, ranks=2400)
    report = json.loads(logs.text("--json"))

    assert (len(report["processes"]), report["no_log"]["ranks"]) == (1200, ",".join(map(str, range(1, 2400, 2))))
