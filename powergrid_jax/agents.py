"""In a clone, loads the folder `agents` under this name, which nothing else can take.

A wheel has that folder here, in the place of this file.
"""

import importlib.util
import sys
from pathlib import Path

_spec = importlib.util.spec_from_file_location(
    __name__, Path(__file__).parents[1] / "agents" / "__init__.py"
)
assert _spec
assert _spec.loader
sys.modules[__name__] = _package = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(_package)
