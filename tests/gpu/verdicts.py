"""Whether a case's runs show what its table expects. Each function returns what is wrong, or None."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path

from tables import Case

HEADLINE = re.compile(r"^cudiag: (?:error|warning)\[([a-z-]+)\]", re.MULTILINE)
MESSAGE = re.compile(r"^cudiag:.*(?:\n +\S.*)*", re.MULTILINE)
ORIGIN = re.compile(r"^  origin .*(?:\n {3,}\S.*){0,5}", re.MULTILINE)
RESULT = re.compile(r"^result (\S+) (\S+) (\S+)$", re.MULTILINE)


@dataclass
class Outcome:
    status: int | None  # None if it ran out of time
    output: str
    folder: Path
    seconds: float


def logged_causes(folder: Path) -> set[str]:
    lines = [line for log in folder.glob("cudiag-*.log") for line in log.read_text().splitlines()]
    return {record["causes"][0]["id"] for record in map(json.loads, lines) if record["type"] == "failure"}


def judge_ending(case: Case, outcome: Outcome) -> str | None:
    if outcome.status not in case.exit_statuses():
        return f"the program no longer ends in its own way (exit {outcome.status})"
    if case.symptom != "-" and not re.search(case.symptom, MESSAGE.sub("", outcome.output)):
        return f"the program no longer ends in its own way (its output lacks /{case.symptom}/)"
    return None


def judge_causes(case: Case, outcome: Outcome) -> str | None:
    said = HEADLINE.findall(outcome.output)
    required, *optional = case.cause.split("|")
    if required == "*":
        required = said[0] if said and said[0] != "unknown" else "a known cause"
    if required not in said or set(said) - {required, *optional}:
        return f"expected {required}, got {', '.join(said) or 'nothing'}"
    return None if required in logged_causes(outcome.folder) else "printed, but not in the log"


def judge_patterns(patterns: list[tuple[str, bool]], text: str, part: str) -> str | None:
    for pattern, is_wanted in patterns:
        if bool(re.search(pattern, " ".join(text.split()))) != is_wanted:
            return f"right cause, but {'nothing' if is_wanted else 'something'} matches /{pattern}/ in the {part}"
    return None


def judge_failing(case: Case, outcome: Outcome, way: str) -> str | None:
    # The cause's id and the case's folder are taken out, so that a mention can't be found in either.
    messages = HEADLINE.sub("", "\n".join(MESSAGE.findall(outcome.output))).replace(str(outcome.folder), "")
    origin = "\n".join(ORIGIN.findall(messages))
    has_less_evidence = way == "shim" and case.default != "-"
    return (
        judge_ending(case, outcome)
        or judge_causes(case, outcome)
        or judge_patterns(case.origins() if origin or not has_less_evidence else [], origin, "origin")
        or judge_patterns(case.default_mentions() if has_less_evidence else case.mentions(), messages, "message")
    )


def judge_silent(case: Case, outcome: Outcome) -> str | None:
    if "cudiag:" in outcome.output or any(outcome.folder.glob("cudiag-*")):
        return f"false alarm: {', '.join(HEADLINE.findall(outcome.output)) or 'a log or a stray line'}"
    return judge_ending(case, outcome)


def judge_results(bare: Outcome, other: Outcome) -> str | None:
    expected, found = RESULT.findall(bare.output), RESULT.findall(other.output)
    if not expected or [result[0] for result in expected] != [result[0] for result in found]:
        return f"printed {len(found)} results, and the bare run {len(expected)}"
    for (name, tolerance, wanted), (_, _, value) in zip(expected, found, strict=True):
        if not math.isclose(float(value), float(wanted), rel_tol=float(tolerance)):
            return f"{name} is {value}, and {wanted} in the bare run"
    return None


def judge(case: Case, outcomes: dict[str, Outcome]) -> str | None:
    """`outcomes` has a run for each way of running the case. A healthy program's bare one comes first."""
    for way, outcome in outcomes.items():
        if outcome.status is None:
            problem = "ran out of time"
        elif case.cause != "-":
            problem = judge_failing(case, outcome, way)
        else:
            problem = judge_silent(case, outcome)
        if not problem and "bare" in outcomes:
            problem = judge_results(outcomes["bare"], outcome)
        if problem:
            return f"{way}: {problem}" if len(outcomes) > 1 else problem
    return None
