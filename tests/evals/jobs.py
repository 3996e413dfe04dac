"""Jobs for workers, in a module that is quick to import."""

import os
import signal
from pathlib import Path


def die_once(marker):
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


def square(job):
    if job == "raise":
        raise KeyError("lost")
    if job == "always die":
        os.kill(os.getpid(), signal.SIGKILL)
    if job == 3:
        die_once("died")
    return job**2
