"""`python -m roomwright.training`, which is what torchrun starts."""

import sys

from roomwright.training.command import main

if __name__ == "__main__":
    main(sys.argv[1:])
