"""Which rank a report blames, and what it says of the others."""

import pytest
from jobs import GIB, PACKAGES, death, deferred, end, failure, gpu, lost_peer, others, write_the_night


def test_a_job_of_64_ranks_takes_one_screen(logs):
    write_the_night(logs)
    assert logs.text() == (
        """\
job 4242, step 0: rank 17 on node02 failed first, at 2027-01-15 08:00:00 UTC (may be incomplete)
  warning  no log was read from ranks 60-63 (4)

cudiag: error[memory-neighbour]: GPU 0 is full (rank 17 on node02)
  evidence 49 GiB  pid 77 bobs_secret_model
  fix      Fix it.
  call     cublasCreate(...) = CUBLAS_STATUS_ALLOC_FAILED
  log      cudiag-r17-1001.log

What is different about rank 17 on node02
  differs  free GPU memory: 2 MiB here, but 40 GiB on 59 others
  differs  driver: 535.104.05 here and on ranks 16,18-23 of this node, but 580.65.06 on 52 others

The others
  followed ranks 0-16,18-47 (47), the first 30.0 s earlier by its node's clock
           error[peer-failed]: another rank failed
  followed ranks 48-59 (12), the first 35.0 s later
           error[killed]: it died on SIGTERM
  no log   ranks 60-63 (4)
           a rank leaves none if it ends without a CUDA failure, or writes to another folder

For a bug report, add --markdown or --html. For one rank's last calls and environment, name its log.
"""
    )


EARLY = -100


@pytest.mark.parametrize(
    ("culprit", "rest"),
    [
        (failure("earlier-assert"), lost_peer(EARLY)),
        (failure("earlier-assert"), deferred("memory-own", EARLY)),
        (failure("earlier-assert"), death("killed", "SIGKILL", EARLY)),
        (failure("unknown"), death("crash", "SIGABRT", EARLY)),
        (failure("unknown"), deferred("unknown", EARLY)),
        (deferred("memory-own"), failure("unknown", EARLY)),
        (deferred("memory-own"), death("killed", None, EARLY)),
        (death("crash", "SIGSEGV"), death("crash", "SIGABRT", EARLY)),
        (death("killed", "SIGKILL"), lost_peer(EARLY)),
        (death("killed", "SIGKILL"), death("killed", "SIGTERM", EARLY)),
        (death("killed", None), lost_peer(EARLY)),
    ],
    ids=lambda record: record["causes"][0]["summary"],
)
def test_a_cause_outranks_a_consequence_whatever_the_clocks_say(logs, culprit, rest):
    logs.write(17, culprit)
    logs.write_all(range(24, 64), rest)
    assert logs.title() == "job 4242, step 0: rank 17 on node02 failed first"


def test_between_equal_claims_the_clocks_decide_and_it_says_so(logs):
    logs.write(3, failure("memory-own", 0.3))
    logs.write(17, failure("earlier-fault"))
    assert logs.text().split("\n")[:2] == [
        "job 4242, step 0: rank 17 on node02 failed first, at 2027-01-15 08:00:00 UTC (may be incomplete)",
        "  note     rank 3 on node00 came 300 ms later, and only the nodes' clocks say which was first",
    ]


def test_a_crash_after_losing_a_peer_is_a_consequence(logs):
    logs.write(3, lost_peer(-9), death("crash", "SIGSEGV", -8))
    logs.write(17, deferred("memory-own"), end())
    assert logs.title().endswith("rank 17 on node02 failed first")


def test_an_error_that_a_rank_outlived_is_not_what_ended_the_job(logs):
    logs.write(3, failure("graph-capture", -3600), end(0))
    logs.write(17, failure("unknown"), end())
    assert logs.title().endswith("rank 17 on node02 failed first")


def test_an_error_hours_before_a_rank_was_stopped_is_only_possibly_the_cause(logs):
    logs.write(3, failure("graph-capture", -7200), death("killed", "SIGKILL", 5))
    logs.write_all(others(3, 17), death("killed", "SIGKILL", 5))
    assert logs.title().endswith("rank 3 on node00 possibly failed first")
    logs.write(17, deferred("memory-own"), end())
    assert logs.title().endswith("rank 17 on node02 failed first")


def test_a_warning_that_all_ranks_had_hides_no_failure(logs):
    warning = failure("library-mismatch", -500, "warning")
    logs.write_all(others(17), warning, lost_peer(), end())
    logs.write(17, warning, failure("earlier-assert"), death("killed", "SIGTERM", 5))
    assert (
        "  log      cudiag-r17-1064.log\n"
        "  before   warning[library-mismatch]: the summary of library-mismatch\n"
        "  then     error[killed]: it died on SIGTERM\n"
        "\nThe others\n"
        "  followed ranks 0-16,18-63 (63), the first 1.0 s later\n"
    ) in logs.text()


@pytest.mark.parametrize("signal", ["SIGTERM", "SIGKILL", "SIGABRT"])
def test_when_only_followers_left_logs_it_points_to_the_rank_that_left_none(logs, signal):
    logs.write_all(range(8), lost_peer())
    logs.write_all(others(17, *range(8)), death("crash" if signal == "SIGABRT" else "killed", signal, 2))
    assert logs.text().split("\n")[:2] == [
        "job 4242, step 0: no log shows what failed first (may be incomplete)",
        "  look at  the output of rank 17, which left no log",
    ]
    assert logs.json()["first"]["cause"] == "peer-failed"


def test_at_a_time_limit_the_rank_that_needed_sigkill_is_not_blamed(logs):
    logs.write(0, death("killed", "SIGTERM", -0.1))
    logs.write_all(others(0, 17), death("killed", "SIGTERM"))
    logs.write(17, death("killed", "SIGKILL", 30))
    assert logs.title() == "job 4242, step 0: rank 0 on node00 was the first to be stopped"


def test_all_ranks_fail_alike(logs):
    logs.write_all(range(4), failure("driver-stub"), ranks=4)
    assert logs.title() == "job 4242, step 0: all failed alike, and rank 0 on node00 was the first"


def test_a_rank_counts_once_by_its_best_claim(logs):
    for rank in range(3):
        logs.write(rank, lost_peer(), ranks=3)
        logs.write(rank, end(0), ranks=3)
    worker = logs.write(1, failure("fork-after-init", 5), ranks=3)
    report = logs.json()
    assert report["details"]["log"] == worker.name
    assert [(group["role"], group["ranks"], group["count"]) for group in report["groups"]] == [("follower", "0,2", 2)]


def test_without_a_world_size_only_the_gaps_are_known_to_be_missing(logs):
    logs.write_all([1, 4], failure("unknown"), ranks=None)
    assert "  no log   ranks 0,2-3 (3), and any above the highest that left one\n" in logs.text()
    logs.write(2, failure("unknown", variables={"WORLD_SIZE": "8"}), ranks=None)
    assert "  no log   ranks 0,3,5-7 (5)\n" in logs.text()


def test_a_library_a_variable_and_a_neighbour_that_differ(logs):
    def crowded(size):
        return [gpu(processes=[{"pid": 7, "bytes": size}], pids_are_local=True)]

    stale = [{"path": "/opt/cuda-11/libcublas.so.11", "version": "11.2"}]
    for rank in range(1, 5):
        variables = {"CUDA_LAUNCH_BLOCKING": "1", "CUDA_VISIBLE_DEVICES": str(rank)}
        logs.write(rank, lost_peer(variables=variables, gpus=crowded(rank << 20)), ranks=5)
    variables = {"CUDA_VISIBLE_DEVICES": "0"}
    logs.write(0, failure("unknown", libraries=stale, variables=variables, gpus=crowded(9 * GIB)), ranks=5)
    assert logs.text().split("\n\n")[2] == (
        "What is different about rank 0 on node00\n"
        "  differs  GPU memory of other processes: 9 GiB here, but 1 MiB to 4 MiB on 4 others\n"
        "  differs  libcublas here: version 11.2 at /opt/cuda-11/libcublas.so.11\n"
        f"           but on 4 others: version 12.9.1.4 at {PACKAGES}/nvidia/lib/libcublas.so.12\n"
        "  differs  CUDA_LAUNCH_BLOCKING: not set here, but 1 on 4 others"
    )


def test_memory_that_may_be_a_ranks_own_under_mps_is_no_neighbours(logs):
    for rank in range(5):
        server = {"pid": 7, "bytes": 1 << 20 if rank else 9 * GIB}
        gpus = [gpu(processes=[server], pids_are_local=True, under_mps=True)]
        logs.write(rank, lost_peer(gpus=gpus) if rank else failure("unknown", gpus=gpus), ranks=5)
    assert "first" in logs.text()
    assert "GPU memory of other processes" not in logs.text()


def test_what_most_ranks_share_is_no_difference(logs):
    logs.write(17, failure("unknown"))
    logs.write_all(range(4), lost_peer())
    logs.write(40, lost_peer(driver={"version": "535", "started": True}))
    assert logs.json()["differences"] == []
