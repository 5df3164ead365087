"""Kernels in one list never print alike."""

import json

from recorded.record import LOGS, replay


def test_overloads_that_read_the_same_are_listed_once(tmp_path):
    records = [json.loads(line) for line in (LOGS / "triton_offset_overflow.log").read_text().splitlines()]
    symbols = ["_Z5scalePf", "_Z5scalePd", "_Z4fillPf", "_Z5scalePf"]

    def rename(value):
        if isinstance(value, dict):
            for key, member in value.items():
                if isinstance(member, list) and member and isinstance(member[0], dict) and "launches" in member[0]:
                    value[key] = [{**member[0], "name": symbol} for symbol in symbols]
                else:
                    rename(member)

    for record in records:
        rename(record)
    log = tmp_path / "overloads.log"
    log.write_text("".join(json.dumps(record) + "\n" for record in records))

    names = [line.strip().split(",")[0] for line in replay(log).splitlines()]
    assert [name for name in names if name.startswith(("scale", "fill"))] == ["scale (Triton)", "fill (Triton)"]
