"""A real Ray cluster with two workers, in a network namespace of its own.

Ray listens on every interface, and asks DNS and the clouds' metadata addresses where it is. Here it has only loopback.
"""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

PORT = 6379
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@contextmanager
def ray_cluster():
    """Its address, and the words that go before a command which is to reach it."""
    # Not pytest's folder: Ray keeps sockets here, and their paths are limited to about 100 characters.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # with this, it does not look for a cloud
        settings = ["env", f"HOME={home}", f"RAY_TMPDIR={home}", "RAY_USAGE_STATS_ENABLED=0", "RES_OPTIONS=attempts:0"]
        settings += ["RAY_memory_monitor_refresh_ms=0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0"]  # the last: be 127.0.0.1
        settings += ["RAY_AUTH_MODE=token", f"RAY_AUTH_TOKEN={secrets.token_hex(32)}"]
        start = [sys.executable, "-u", "-m", "ray.scripts.scripts", "start", "--head", "--block", f"--port={PORT}"]
        start += ["--node-ip-address=127.0.0.1", "--num-cpus=2", "--num-gpus=0", "--object-store-memory=100000000"]
        start += ["--include-dashboard=false", "--disable-usage-stats", "--no-monitor"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen([*ISOLATED, *settings, *start], start_new_session=True, **pipes) as head:
            try:
                printed = ""
                while "Ray runtime started" not in printed:
                    line = head.stdout.readline()
                    assert line, printed
                    printed += line
                inside = ["nsenter", f"--target={head.pid}", "--user", "--net", "--preserve-credentials"]
                yield f"127.0.0.1:{PORT}", [*inside, *settings]
            finally:
                head.terminate()
                with suppress(subprocess.TimeoutExpired):
                    head.communicate(timeout=30)
                with suppress(ProcessLookupError):
                    os.killpg(head.pid, signal.SIGKILL)
