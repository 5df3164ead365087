"""Measure and end the descendants of this process, and no others."""

import contextlib
import ctypes
import os
import re
import signal
import stat
import time

PR_SET_CHILD_SUBREAPER = 36
BLOCK_SIZE = 512
SECONDS_TO_END = 10


def adopt_orphans():
    """A process whose parent ends then stays our descendant, as it would not by going to init."""
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))) != 0:
        raise OSError(ctypes.get_errno(), "can't become a subreaper")


def reap_orphans():
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def read(path):
    """A process may end at any moment, and its files are then empty to us."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""


def names_in(folder):
    try:
        return os.listdir(folder)
    except OSError:
        return []


def fields_of(path):
    return dict(re.findall(r"^(\w+):\s+(\S+)", read(path), re.MULTILINE))


def status_of(pid):
    return fields_of(f"/proc/{pid}/status")


def descendants():
    found = [os.getpid()]
    for pid in found:
        for thread in names_in(f"/proc/{pid}/task"):
            found += map(int, read(f"/proc/{pid}/task/{thread}/children").split())
    return set(found[1:])


def is_descendant(pid):
    while pid > 1:
        pid = int(status_of(pid).get("PPid", 0))
        if pid == os.getpid():
            return True
    return False


def members_of(group):
    for pid in map(int, filter(str.isdigit, names_in("/proc"))):
        with contextlib.suppress(OSError):
            if os.getpgid(pid) == group:
                yield pid


def may_signal(target):
    """`target` is as kill takes it, where 0 is our own group and -1 is every process."""
    if target > 0:
        return target == os.getpid() or is_descendant(target)
    return target < -1 and all(is_descendant(pid) or not status_of(pid) for pid in members_of(-target))


def end_descendants():
    """Each is stopped first, so that none can fork as fast as the others are killed."""
    deadline = time.monotonic() + SECONDS_TO_END
    while time.monotonic() < deadline:
        living = [pid for pid in descendants() if status_of(pid).get("State", "Z") != "Z"]
        if not living:
            return
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in living:
                with contextlib.suppress(OSError):
                    os.kill(pid, number)


def memory_of(status):
    """Pages of files don't count, since the kernel can drop them."""
    return (int(status.get("VmRSS", 0)) - int(status.get("RssFile", 0)) + int(status.get("VmSwap", 0))) << 10


def share_of_memory(pid):
    """Pages that a fork left shared count once. This is slow, and a process may forbid it."""
    sizes = fields_of(f"/proc/{pid}/smaps_rollup")
    if "Pss_File" not in sizes:
        return memory_of(status_of(pid))
    return (int(sizes["Pss"]) - int(sizes["Pss_File"]) + int(sizes["SwapPss"])) << 10


def files_being_written(pids):
    """Those with no name too, such as the black box. The mode of a descriptor's link says how it was opened."""
    for pid in pids:
        for descriptor in names_in(f"/proc/{pid}/fd"):
            link = f"/proc/{pid}/fd/{descriptor}"
            with contextlib.suppress(OSError):
                if os.lstat(link).st_mode & stat.S_IWUSR:
                    yield os.stat(link)


def files_under(folder):
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                yield os.lstat(os.path.join(parent, name))


def space_of(files):
    """Holes don't count, and neither does a file's second name or descriptor."""
    return BLOCK_SIZE * sum({(file.st_dev, file.st_ino): file.st_blocks for file in files}.values())
