"""Run a shell command, and print its seconds and its largest process's peak bytes.

This is a process of its own because a child's peak memory starts from its parent's.
"""

import resource
import subprocess
import sys
import time

start = time.perf_counter()
status = subprocess.call(["bash", "-o", "pipefail", "-c", sys.argv[1]], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
sys.exit(status)
