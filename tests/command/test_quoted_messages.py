"""The manual's messages from the simulated driver are what that prints today, but for numbers and folders."""

import re

import pytest
from support import ROOT

MANUAL = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
QUOTED = dict(re.findall(r"^<!-- simulated: (\w+) -->\n```\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL))
STEPS = {
    "crash": ["mark=step 12", "wild-alpha"],
    "kill": ["mark=step 12", "reduce", "raise=9"],
    "peek": ["launch=update_weights", "mark=step 7", "reduce", "ready", "join"],
}


def pattern_of(quoted):
    """In the manual, ... stands for any text that is left out."""
    parts = [re.sub(r"0x[\da-f]+|\d+", r"\\w+", re.escape(part)) for part in quoted.split("...")]
    return ".*".join(parts).replace("/home/user/", r"\S*")


@pytest.mark.parametrize("name", sorted({*QUOTED, *STEPS}))
def test_a_simulated_message_is_current(cudiag, worker, name):
    job = cudiag.start(worker, *STEPS[name])
    shown = cudiag("peek", job.ready()).stdout if name == "peek" else job.outcome().stderr

    assert re.fullmatch(pattern_of(QUOTED[name]), re.sub(r"  log +\S+\n", "", shown), re.DOTALL), shown
