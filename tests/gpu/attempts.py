"""Runs cases side by side. A case is a function that gets an empty folder, asserts, and may return a remark."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

AT_ONCE = 6


def succeed(folder, *command, **variables):
    environment = {**os.environ, **variables}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, f"{command[0]} exited with {done.returncode}: {(done.stdout + done.stderr)[-500:]}"
    return done


def attempt(case, folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        remark = case(folder)
    except (AssertionError, subprocess.TimeoutExpired) as problem:
        print(f"FAIL {folder.name}  {problem}", flush=True)
        return False
    print(f"ok   {folder.name}  {remark or ''}".rstrip(), flush=True)
    return True


def attempt_all(cases, out, at_once=AT_ONCE):
    """`cases` has them by name, which is also that of a case's folder in `out`. Returns the exit status."""
    with ThreadPoolExecutor(at_once) as pool:
        results = list(pool.map(attempt, cases.values(), [out / name for name in cases]))
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1
