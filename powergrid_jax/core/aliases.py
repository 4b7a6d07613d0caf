"""A second name for a package, under which its modules are the very same ones, not copies."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


def alias(name: str, package: str) -> None:
    """Call it from the module `name` as that is imported. The import then gives `package`."""
    sys.modules[name] = importlib.import_module(package)
    sys.meta_path.insert(0, _Finder(name, package))


class _Finder:
    def __init__(self, name: str, package: str) -> None:
        self._name, self._package = name, package

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        ours = sys.modules.get(self._name) is sys.modules.get(self._package)
        if not (ours and fullname.startswith(f"{self._name}.")):
            return None
        spec = PathFinder.find_spec(fullname, path)
        if spec and spec.origin:
            real_name = self._package + fullname.removeprefix(self._name)
            spec.loader = _Loader(fullname, spec.origin, real_name)
        return spec


class _Loader(SourceFileLoader):
    """It still reads the source, for `python -m`."""

    def __init__(self, fullname: str, path: str, real_name: str) -> None:
        super().__init__(fullname, path)
        self._real_name = real_name

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = importlib.import_module(self._real_name)
