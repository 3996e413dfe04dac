"""Jobs for workers, in a module that is quick to import."""

import os
import signal
from pathlib import Path

KILL = signal.SIGKILL if os.name == "posix" else signal.SIGTERM  # on Windows that is as abrupt


def die_once(marker):
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return
    os.kill(os.getpid(), KILL)


def square(job):
    if job == "raise":
        raise KeyError("lost")
    if job == "always die":
        os.kill(os.getpid(), KILL)
    if job == 3:
        die_once("died")
    return job**2
