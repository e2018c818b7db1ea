"""Runs a command, and writes its seconds, CPU seconds and peak megabytes to a file.

A child's peak memory is never less than its parent's, so the parent is this small process.
"""

import os
import sys
import time

_, file, *command = sys.argv
began = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
with open(file, "w") as out:  # noqa: PTH123
    print(time.perf_counter() - began, used.ru_utime + used.ru_stime, file=out)
    print(used.ru_maxrss / 1024, file=out)
sys.exit(os.waitstatus_to_exitcode(status))
