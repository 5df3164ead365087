"""A keyboard and a screen, for tests of job control."""

import fcntl
import os
import pty
import re
import termios


class Terminal:
    """An interactive shell on a pseudo-terminal."""

    def __init__(self, cudiag):
        self.keyboard, device = pty.openpty()
        self.screen = ""
        options = dict.fromkeys(["stdin", "stdout", "stderr"], device)
        options["preexec_fn"] = lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        cudiag.spawn(["bash", "--norc", "--noediting", "-i"], options, PS1="prompt> ", HISTFILE="")
        os.close(device)
        self.expect("prompt> ")

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def expect(self, pattern):
        while not (match := re.search(pattern, self.screen, re.DOTALL)):
            self.screen += os.read(self.keyboard, 4096).decode()
        self.screen = self.screen[match.end() :]
        return match
