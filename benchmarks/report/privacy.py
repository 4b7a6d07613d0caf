"""Takes the user's folders out of what other programs printed."""

import os
import re
import sys
import tempfile
from typing import Any

from benchmarks.report.child import ROOT

# Such as /data/alice/ or ../../alice/, but not the slash in "moves/s".
_FOLDERS = re.compile(r"(?<![\w.~/-])(?:~|\.\.)?/+(?:[^\s/'\":]+/+)+")


def without_paths(value: Any) -> Any:
    """For values of JSON. A file of the project keeps its relative path, and any other its name."""
    if isinstance(value, dict):
        return {key: without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(without_paths, value))
    if not isinstance(value, str):
        return value
    # These may have spaces in their names, or end in the user's.
    known = {str(ROOT), sys.prefix, sys.base_prefix, tempfile.gettempdir(), os.path.expanduser("~")}
    for folder in sorted(known - {"/"}, key=len, reverse=True):
        if folder == str(ROOT):
            value = value.replace(f"{folder}/", "")
        value = re.sub(rf"(?<![\w/]){re.escape(folder)}(?![\w-])", "/folder", value)
    return _FOLDERS.sub(".../", value)
