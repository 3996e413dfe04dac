"""`python -m roomwright.training`, which is what torchrun starts."""

import sys

from roomwright.errors import Refusal
from roomwright.training.command import main

if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except Refusal as refusal:
        sys.exit(str(refusal))
