"""Installs the last commit as a wheel and from a git URL, each in an empty environment, and runs the demo there.

usage: python -m benchmarks.service_install [PIP OPTION ...]
For example `-c constraints.txt`, or an index that has the CPU build of torch.
"""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path

SOURCE = f"git+{Path(__file__).resolve().parents[1].as_uri()}"
RESULTS = ("plan.png", "plan.pdf", "room.html", "reconstruction.png", "chairs/chair_6.glb", "dining.glb")


def main(scratch, pip_options):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", scratch, SOURCE], check=True)
    (wheel,) = scratch.glob("*.whl")
    print(f"{wheel.name}: {wheel.stat().st_size / 1e6:.1f} MB", flush=True)
    for name, source in {"wheel": wheel, "git": SOURCE}.items():
        venv.create(home := scratch / name, with_pip=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", *pip_options, source], check=True)
        for words in (["doctor", "--workspace", "workspace"], ["demo", "out"]):
            subprocess.run([home / "bin/roomwright", *words], cwd=home, check=True, stdout=subprocess.DEVNULL)
        assert all((home / "out" / result).stat().st_size for result in RESULTS)
        print(f"{name}: installed; doctor and demo pass", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1:])
