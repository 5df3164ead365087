"""Which of the logs in a folder belong to the report."""

import shutil

from jobs import failure, lost_peer


def test_the_newest_job_is_taken_and_the_others_are_mentioned(logs):
    logs.write(1, failure("memory-own", 9000), job="998")
    logs.write(2, failure("driver-stub"), job="999")
    assert logs.title() == "job 998, step 0: rank 1 on node00 failed first"
    assert "\n  jobs     --job 999: 1 log, rank 2 on node00: driver-stub, 2027-01-15 08:00:00 UTC\n" in logs.text()
    assert logs.title("--job", "999") == "job 999, step 0: rank 2 on node00 failed first"

    outcome = logs.report("--job=7")
    assert (outcome.status, outcome.stdout) == (1, "")
    assert outcome.stderr.startswith("cudiag: none of the logs is of that job")


def test_attempts_are_not_mixed(logs):
    logs.write(3, failure("earlier-fault", 50))
    logs.write(17, failure("unknown"), restart=1)
    logs.write(4, lost_peer(), restart=1)
    text = logs.text()
    assert text.startswith("job 4242, restart 1, step 0: rank 17 on node02 failed first")
    assert "  no log   ranks 0-3,5-16,18-63 (62)\n" in text
    assert "  attempts --restart 0: 1 log, rank 3 on node00: earlier-fault, 2027-01-15 08:00:50 UTC\n" in text
    assert logs.title("--restart=0") == "job 4242, step 0: rank 3 on node00 failed first"


def test_array_tasks_that_share_an_id_are_jobs_of_their_own(logs):
    logs.write(None, failure("earlier-fault"), array_task="1", step=None)
    logs.write(None, failure("unknown", 9), array_task="2", step=None)
    assert logs.title() == "job 4242 (array task 2): process 1002 on node00 failed"


def test_steps_have_ranks_of_their_own(logs):
    logs.write(0, failure("gpu-too-new", -60, "warning"), ranks=2)
    logs.write(1, failure("memory-own"), step="1", ranks=2)
    text = logs.text()
    assert text.startswith("job 4242, step 1: rank 1 on node00 failed first")
    assert "  no log   rank 0\n" in text
    assert "  steps    step 0: 1 log, rank 0 on node00: gpu-too-new, 2027-01-15 07:59:00 UTC\n" in text


def test_without_a_scheduler_a_launch_is_distinguished_from_the_one_before(logs):
    local = {"job": None, "step": None, "ranks": 3}
    logs.write(0, failure("earlier-assert", -60), **local)
    logs.write(2, lost_peer(-59), **local)
    logs.write(1, failure("unknown"), **local)
    logs.write(0, lost_peer(), **local)
    report = logs.json()
    assert report["first"]["rank"] == 1
    assert (report["no_log"]["ranks"], report["other_jobs"]["count"]) == ("2", 1)


def test_lone_processes_are_runs_of_their_own_unless_they_are_named_together(logs):
    paths = [logs.write(None, failure("unknown", time), job=None, step=None) for time in (0, 1)]
    assert logs.title() == "process 1002 on node00 failed"
    assert logs.title(*paths) == "all failed alike, and process 1001 on node00 was the first"


def test_a_copy_of_a_log_counts_once_and_another_name_is_found(logs):
    path = logs.write(0, failure("unknown"), ranks=2)
    shutil.copy(path, logs.folder / "copy.log")
    logs.write(1, lost_peer(), ranks=2).rename(logs.folder / "renamed.jsonl")
    (logs.folder / "train.log").write_text("epoch 1\n")
    assert [process["rank"] for process in logs.json(".", path)["processes"]] == [0, 1]


def test_cudiag_dir_is_the_default(logs):
    (logs.folder / "logs").mkdir()
    logs.write(1, failure("unknown")).rename(logs.folder / "logs/cudiag-1.log")
    logs.write(2, failure("unknown", 9))
    assert "\n  log      logs/cudiag-1.log\n" in logs.text(CUDIAG_DIR="logs")


def test_no_log(logs):
    outcome = logs.report()
    assert (outcome.status, outcome.stdout) == (1, "")
    assert outcome.stderr.startswith("cudiag: no log in this folder. A process writes cudiag-*.log only if")
    assert logs.report("gone").stderr == "cudiag: gone: No such file or directory\n"
