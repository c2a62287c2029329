"""Runs a command, then prints its seconds and its peak memory in MB.

A process inherits its parent's peak, so the parent has to be as small as this one.
"""

import resource
import subprocess
import sys
import time

began = time.perf_counter()
status = subprocess.call(sys.argv[1:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - began, peak / 1e6)
sys.exit(status)
