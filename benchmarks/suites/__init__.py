"""The suites, in the order of the page."""

from . import held_out, large, small_calls, solvers

SUITES = {
    suite.name: suite
    for module in (held_out, large, solvers, small_calls)
    for suite in module.SUITES
}
