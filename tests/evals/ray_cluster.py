"""A real Ray cluster with two workers, which talks to nothing but this machine's loopback."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def ray_cluster():
    """Its address, and the environment that a driver needs."""
    # Not pytest's folder: Ray keeps sockets here, and their paths are limited to about 100 characters.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        # Without this file the head asks the clouds' metadata addresses where it is, even with usage stats off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")} | {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this makes Ray's own address 127.0.0.1
            "RAY_memory_monitor_refresh_ms": "0",
            "RES_OPTIONS": "attempts:0",  # no DNS queries
        }
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        start = [sys.executable, "-u", "-m", "ray.scripts.scripts", "start", "--head", "--block", f"--port={port}"]
        start += ["--node-ip-address=127.0.0.1", "--num-cpus=2", "--num-gpus=0", "--object-store-memory=100000000"]
        start += ["--include-dashboard=false", "--disable-usage-stats", "--no-monitor"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(start, env=environment, start_new_session=True, **pipes) as head:
            try:
                printed = ""
                while "Ray runtime started" not in printed:
                    line = head.stdout.readline()
                    assert line, printed
                    printed += line
                yield f"127.0.0.1:{port}", environment
            finally:
                head.terminate()
                with suppress(subprocess.TimeoutExpired):
                    head.communicate(timeout=30)
                with suppress(ProcessLookupError):
                    os.killpg(head.pid, signal.SIGKILL)
