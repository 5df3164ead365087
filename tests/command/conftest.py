import os
import signal

import pytest
from harness import PATIENCE, PROGRAMS, Command
from support import COMMAND, compile_c
from terminal import Terminal


@pytest.fixture(scope="session")
def static_parent(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("static") / "static_parent", "-static", PROGRAMS / "static_parent.c")


@pytest.fixture
def cudiag(tmp_path):
    """A signal that was ignored, as when the tests run in the background, would be ignored by the commands too."""
    numbers = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU]
    before = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    before[signal.SIGALRM] = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test hangs"))
    signal.alarm(2 * PATIENCE)
    command = Command(tmp_path)
    yield command
    signal.alarm(0)
    command.end_all()
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.fixture
def terminal(cudiag):
    terminal = Terminal(cudiag)
    yield terminal
    os.close(terminal.keyboard)


@pytest.fixture(scope="session")
def listener(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("listener") / "listener", PROGRAMS / "listener.c")


@pytest.fixture(params=[[], [COMMAND, "run", "--"]], ids=["alone", "under-cudiag"])
def prefix(request):
    """The run without cudiag shows that what a test expects is what the kernel does."""
    return request.param
