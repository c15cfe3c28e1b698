"""A program on a terminal of its own, with someone typing."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios


class Terminal:
    def __init__(self, argv, **options):
        self.fd, inner = pty.openpty()
        self.resize(24, 80)
        self.seen = ""
        self.process = subprocess.Popen(["setsid", "--ctty", *argv], stdin=inner, stdout=inner, stderr=inner, **options)
        os.close(inner)

    def resize(self, rows, columns):
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def expect(self, text):
        """Reads up to the next `text`."""
        while text not in self.seen:
            assert select.select([self.fd], [], [], 30)[0], f"no {text!r} in {self.seen!r}"
            self.seen += os.read(self.fd, 4096).decode(errors="replace")
        self.seen = self.seen.partition(text)[2]

    def type(self, text, after=""):
        if after:
            self.expect(after)
        os.write(self.fd, text.encode())

    def wait(self):
        return self.process.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)
