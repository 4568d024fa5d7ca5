"""List a folder's files that are not installed, for meson.build, which cannot glob."""

import sys
from pathlib import Path

SUFFIXES = {".build", ".c", ".h", ".pxd", ".pxi", ".pyx", ".pyc"}
PUBLIC_INTERFACE = "search_rules.pxd"

folder = Path(sys.argv[1])
for path in sorted(folder.rglob("*")):
    if path.suffix in SUFFIXES and path.name != PUBLIC_INTERFACE:
        print(path.relative_to(folder).as_posix())
