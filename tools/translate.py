"""Translate Cython modules to C in one process, for meson.build.

    translate.py DEPFILE --modules NAME... --sources PYX... --outputs C... -- OPTION...

Cython spends most of a run on its own support code, and keeps the result: a further
module costs a tenth of the first. A module whose inputs are as they were is left alone.
"""

import argparse
import hashlib
import sys
from pathlib import Path

import Cython
from Cython.Compiler import Main


def fingerprint(arguments: list[str], depfile: Path) -> str:
    """Digest the command and every file that it read when it last ran."""
    digest = hashlib.sha256(repr([Cython.__version__, arguments]).encode())
    for line in depfile.read_text().splitlines()[1:]:
        path = line.removesuffix("\\").strip().replace("\\ ", " ")
        digest.update(Path(path).read_bytes())
    return digest.hexdigest()


def translate(name: str, source: str, output: str, options: list[str]) -> str:
    """Bring one C file up to date, and return its dependencies in make's syntax."""
    arguments = [*options, "--depfile", "--module-name", name, source, "-o", output]
    depfile, stamp = Path(f"{output}.dep"), Path(f"{output}.sha256")
    try:
        is_current = stamp.read_text() == fingerprint(arguments, depfile)
    except FileNotFoundError:
        is_current = False
    if not (is_current and Path(output).exists()):
        stamp.unlink(missing_ok=True)
        sys.argv[1:] = arguments
        Main.main(command_line=True)  # Exits if the module has an error.
        stamp.write_text(fingerprint(arguments, depfile))
    return depfile.read_text()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("depfile", type=Path)
    for option in ("--modules", "--sources", "--outputs"):
        parser.add_argument(option, nargs="+", required=True)
    end = sys.argv.index("--")
    args, options = parser.parse_args(sys.argv[1:end]), sys.argv[end + 1 :]
    modules = zip(args.modules, args.sources, args.outputs, strict=True)
    args.depfile.write_text("".join(translate(*each, options) for each in modules))


if __name__ == "__main__":
    main()
