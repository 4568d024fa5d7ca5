import signal
import zlib
from collections import defaultdict


def pytest_addoption(parser):
    parser.addoption(
        "--cases",
        type=int,
        metavar="N",
        help="run at most N cases of each test, for sanitizers and emulators",
    )


def pytest_configure():
    # A shell's background job starts with Ctrl-C ignored, and some tests press it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    limit = config.getoption("cases")
    if not limit:
        return
    cases = defaultdict(list)
    # In the order of a hash, as a stride could miss some value of a parameter.
    for item in sorted(items, key=lambda item: zlib.crc32(item.nodeid.encode())):
        cases[item.nodeid.partition("[")[0]].append(item)
    dropped = {item for group in cases.values() for item in group[limit:]}
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]
