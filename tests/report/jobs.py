"""Write the logs of made-up jobs, and report on them.

They claim a later version of cudiag, whose causes are taken as they stand, so that a change to a rule's wording
leaves these tests alone. test_one_process.py judges real logs again.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from support import COMMAND, SCHEMA, run

NIGHT = 1_800_000_000  # 2027-01-15 08:00:00 UTC
GIB = 1 << 30
PACKAGES = "/home/ada/venv/lib/python3.12/site-packages"
TORCH = f"{PACKAGES}/torch/lib/libc10_cuda.so"
UUID = "GPU-8932f937-d72c-4106-c12f-20bd9faed9f6"


def call(function="cublasCreate_v2", status="CUBLAS_STATUS_ALLOC_FAILED", time=0, **arguments):
    outcome = {"status": 3, "status_name": status} if status else {"status": 0}
    arguments = arguments or {"handle": "0x7ffd5c634888"}
    where = {"depth": 0, "thread": 1, "time": NIGHT + time}
    return {"function": function, "library": "cublas", "args": arguments, **outcome, **where}


def gpu(free=40 * GIB, **more):
    return {"ordinal": 0, "name": "NVIDIA H100", "uuid": UUID, "total": 80 * GIB, "free": free, **more}


def failure(cause, time=0, severity="error", summary=None, evidence=(), **facts):
    library = {"path": f"{PACKAGES}/nvidia/lib/libcublas.so.12", "version": "12.9.1.4"}
    explained = {
        "id": cause,
        "confidence": "certain",
        "summary": summary or f"the summary of {cause}",
        "evidence": [{"label": "evidence", "text": text} for text in evidence],
        "fix": ["Fix it."],
    }
    usual = {
        "occasion": "call",
        "call": call(time=time),
        "inside": [],
        "gpus": [gpu()],
        "owners": [{"path": TORCH, "device": 0, "bytes": 30 * GIB}],
        "driver": {"version": "580.65.06", "cuda": 13000, "started": True},
        "libraries": [{**library, "package": "nvidia-cublas-cu12==12.9.1.4"}],
        "frameworks": [{"name": "PyTorch", "version": "2.9.0"}],
        "variables": {"VIRTUAL_ENV": "/home/ada/venv"},
        "history": [{"mark": "step 1200", "time": NIGHT + time - 0.25}, call(time=time)],
        "missing": {},
    }
    record = {"type": "failure", "severity": severity, "time": NIGHT + time, "causes": [explained]}
    SCHEMA.validate({**record, "facts": usual})
    return {**record, "facts": {**usual, **facts}}


def deferred(cause, time=0):
    return failure(cause, time, "warning", held_until={"milliseconds": 1500, "exit_status": 1})


def lost_peer(time=1, **facts):
    return failure("peer-failed", time, summary="another rank failed", **facts)


def death(cause, signal, time=0):
    about = {"threads": [], **({"signal": signal} if signal else {})}
    return failure(cause, time, summary=f"it died on {signal or 'a signal'}", occasion="death", death=about)


def end(status=1):
    return {"type": "end", "status": status, "counted": 0}


def memory(time, **owners):
    owned = [{"path": f"/opt/{name}.so", "device": 0, "bytes": size} for name, size in owners.items()]
    sizes = {"free": 79 * GIB - sum(owners.values()), "total": 80 * GIB}
    return {"type": "memory", "time": NIGHT + time, "device": 0, **sizes, "owners": owned}


@dataclass
class Logs:
    folder: Path
    written: int = 0

    def write(self, rank, *records, **members):
        """The log of one process, eight to a node. A member that is None is left out."""
        self.written += 1
        header = {
            "type": "process",
            "format": 1,
            "version": "99.0.0",
            "pid": 1000 + self.written,
            "host": f"node{(rank or 0) // 8:02}",
            "program": "/usr/bin/python3.12",
            "job": "4242",
            "step": "0",
            "rank": None if rank is None else str(rank),
            "ranks": 64,
            "kernel": "5.14.0",
            "glibc": "2.34",
            "time": records[0].get("time", NIGHT) if records else NIGHT,
            **members,
        }
        header = {name: value for name, value in header.items() if value is not None}
        path = self.folder / f"cudiag-r{rank}-{header['pid']}.log"
        path.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in (header, *records)))
        return path

    def write_all(self, ranks, /, *records, **members):
        return [self.write(rank, *records, **members) for rank in ranks]

    def report(self, *arguments, **variables):
        return run([COMMAND, "report", *arguments], self.folder, shim=None, TZ="UTC", **variables)

    def text(self, *arguments, **variables):
        outcome = self.report(*arguments, **variables)
        assert (outcome.status, outcome.stderr) == (0, "")
        return outcome.stdout

    def title(self, *arguments):
        return self.text(*arguments).split("\n")[0].split(", at ")[0].removesuffix(" (may be incomplete)")

    def json(self, *arguments):
        return json.loads(self.text("--json", "--no-redact", *arguments))


def others(*ranks):
    return [rank for rank in range(64) if rank not in ranks]


def write_the_night(logs):
    """Rank 17 runs out of memory beside a stranger, on a node with an old driver. One node's clock is behind."""
    old = {"driver": {"version": "535.104.05", "started": True}}
    processes = [{"pid": 77, "bytes": 49 * GIB, "name": "bobs_secret_model"}, {"pid": 5, "is_self": True}]
    crowded = {"gpus": [gpu(2 << 20, processes=processes, pids_are_local=True)], **old}
    cause = failure(
        "memory-neighbour", summary="GPU 0 is full", evidence=["49 GiB  pid 77 bobs_secret_model"], **crowded
    )
    logs.write(17, cause, end())
    logs.write_all([16, *range(18, 24)], lost_peer(2, **old), end())
    logs.write_all(range(8), lost_peer(-30), end())
    logs.write_all([*range(8, 16), *range(24, 48)], lost_peer(3), end())
    logs.write_all(range(48, 60), death("killed", "SIGTERM", 35))
