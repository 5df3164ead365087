"""After pthread_exit, a program's exit handlers run on the last of its own threads, and never on one of cudiag's."""

import pytest
from simulation import PROGRAMS
from support import SIMULATED, compile_c

FLOOD = 30_000


@pytest.fixture(scope="module")
def last_thread(tmp_path_factory):
    program = tmp_path_factory.mktemp("last_thread") / "last_thread"
    return compile_c(program, PROGRAMS / "last_thread.c", SIMULATED / "libcudart.so.12", "-pthread")


@pytest.mark.parametrize("way", ["main", "worker", "child", "child-of-worker", "destructors"])
def test_beside_the_watchdog(simulate, last_thread, way):
    outcome = simulate.run([last_thread, way, "0"])

    assert (outcome.status, outcome.stdout) == (0, "blocks SIGTERM 0\n")


@pytest.mark.parametrize("way", ["main", "worker"])
def test_beside_the_traces_thread_which_loses_no_call(simulate, last_thread, way):
    logs = simulate.folder.parent / f"{simulate.folder.name}-logs"
    variables = {"CUDIAG_TRACE": "cudaGetDeviceCount", "CUDIAG_DIR": logs, "CUDIAG_HANG_SECONDS": 0}
    outcome = simulate.run([last_thread, way, str(FLOOD)], **variables)
    (log,) = logs.iterdir()

    assert (outcome.status, outcome.stdout) == (0, "blocks SIGTERM 0\n")
    assert log.read_text().count('"function":"cudaGetDeviceCount"') == FLOOD


def test_the_key_that_follows_a_thread_is_not_seen_from_another_namespace(simulate):
    source = simulate.folder / "keys.c"
    source.write_text("""
        #include <pthread.h>
        int has_value(void)
        {
            pthread_key_t key;

            return pthread_key_create(&key, 0) != 0 || pthread_getspecific(key);
        }
    """)
    library = compile_c(simulate.folder / "keys.so", "-shared", "-fPIC", source, "-pthread")
    source.write_text("""
        #include <dlfcn.h>
        int main(int count, char **words)
        {
            int (*has_value)(void) = dlsym(dlmopen(LM_ID_NEWLM, words[count - 1], RTLD_NOW), "has_value");

            return has_value();
        }
    """)

    assert simulate.run([compile_c(simulate.folder / "keys", source, "-ldl"), library]).status == 0
