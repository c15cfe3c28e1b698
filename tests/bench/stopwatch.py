"""Usage: stopwatch.py RESULT COMMAND...

Runs a command, and writes to RESULT its wall and CPU seconds, peak memory, and the most that it took of
RESULT's file system. This is a program of its own because a child's peak memory starts at that of its parent.
"""

import os
import select
import sys
import time


def free_space(folder: str) -> int:
    disk = os.statvfs(folder)
    return disk.f_bfree * disk.f_frsize


def main(result: str, *argv: str) -> int:
    folder = os.path.dirname(result)
    before = least = free_space(folder)
    start = time.monotonic()
    child = os.posix_spawnp(argv[0], argv, os.environ)
    ended = os.pidfd_open(child)
    while not select.select([ended], [], [], 0.05)[0]:
        least = min(least, free_space(folder))
    _, status, usage = os.wait4(child, 0)
    wall = time.monotonic() - start
    disk = before - min(least, free_space(folder))
    with open(result, "w") as out:
        print(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, disk, file=out)
    return os.waitstatus_to_exitcode(status)


sys.exit(main(*sys.argv[1:]))
