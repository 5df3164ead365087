"""A plugin for pytest, which skips the tests that qemu-user can't run."""

from pathlib import Path

import pytest
from support import BUILD

NO_HELPER_PROCESS = "qemu can't start the process that asks NVML"
NO_NVRTC = "it needs NVRTC for aarch64"
NO_RUN = "`cudiag run` would have to start an aarch64 program without qemu"
NO_PYTHONS = "the interpreters of `make pythons` are not for aarch64"
NO_QEMU = "it starts Python itself, without qemu"
NO_FILE_LIMIT = "qemu writes /proc/self/maps into a file, and so passes the limit itself"
CANNOT_RUN = {
    "test_fork_while_other_threads_use_the_loader": "qemu deadlocks if one thread forks while another opens a file",
    "test_address_sanitizer_program_starts": "LeakSanitizer needs ptrace",
    "test_jemalloc_keeps_its_settings": "it needs jemalloc for aarch64",
    "test_what_the_real_compiler_makes": NO_NVRTC,
    "test_real_ptx_that_is_too_new_for_the_driver": NO_NVRTC,
    "test_a_healthy_program_sees_no_change": "it starts a shell, which would have to be for aarch64",
    "test_a_flood_is_whole_after_exec": "it starts `true`, which would have to be for aarch64",
    "test_run_recovers_each_call_that_waited": NO_RUN,
    "test_run_recovers_no_more_than_the_limit_allows": NO_RUN,
    "test_run_has_the_room_of_a_write_that_it_undoes": NO_RUN,
    "test_run_credits_no_call_to_the_plugin_that_took_its_callers_place": NO_RUN,
    "test_run_repeats_no_line_of_a_write_that_was_cut_short": NO_RUN,
    "test_the_thread_takes_no_signal_and_ends_with_the_flood": "/proc shows qemu's mask of signals",
    "test_there_is_no_thread_unless_it_is_useful_and_safe": "qemu has a thread of its own",
    "test_stack_unwinds_from_each_instruction": "only an x86 program can step through itself",
    "test_a_hang_is_given_up_on_and_keeps_what_came_before": NO_HELPER_PROCESS,
    "test_a_crash_is_not_the_programs": NO_HELPER_PROCESS,
    "test_the_program_gets_no_signal_child_thread_or_library": NO_HELPER_PROCESS,
    "test_a_relative_preload_survives_a_change_of_directory": NO_HELPER_PROCESS,
    "test_the_library_may_be_deleted_while_the_program_runs": NO_HELPER_PROCESS,
    "test_an_embedded_python_at_each_stage_of_its_life": NO_PYTHONS,
    "test_the_table_is_what_the_headers_give": NO_PYTHONS,
    "test_a_pipe_that_nobody_reads_does_not_keep_the_process_from_ending": NO_QEMU,
    "test_peek_shows_the_growth_by_line": NO_QEMU,
    "test_with_no_log_and_stderr_off_one_line_says_so": NO_FILE_LIMIT,
    "test_with_no_room_to_log_the_diagnostic_is_still_printed": NO_FILE_LIMIT,
}


def reason_to_skip(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if any(isinstance(value, Path) and value.is_relative_to(BUILD / "pythons") for value in parameters.values()):
        return NO_PYTHONS
    if item.path.name == "test_address_sanitizer.py" and parameters.get("way") in ("run", "grandchild"):
        return NO_RUN
    return CANNOT_RUN.get(item.originalname)


def pytest_collection_modifyitems(items):
    for item in items:
        if reason := reason_to_skip(item):
            item.add_marker(pytest.mark.skip(reason=reason))
