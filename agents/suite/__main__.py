"""`python -m agents.suite`."""

import sys

from ..core.compiling import start_quickly
from ..runs.devices import use_all_cores
from .command import main

if __name__ == "__main__":
    use_all_cores()
    start_quickly()
    sys.exit(main())
