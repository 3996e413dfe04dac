"""`python -m roomwright`."""

from roomwright.cli import main

main()
