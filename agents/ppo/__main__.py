"""`python -m agents.ppo`."""

import sys

from ..commands.ppo import main
from ..core.compiling import start_quickly
from ..runs.devices import use_all_cores

if __name__ == "__main__":
    use_all_cores()
    start_quickly()
    sys.exit(main())
