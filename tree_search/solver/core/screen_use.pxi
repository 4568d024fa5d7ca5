"""When a worker screens a node, and what else it bounds that way; see views/screen.pyx.

A node of depth three is screened for the sake of its own splits. One level up, a screen bounds a
whole side, and most splits are ruled out with nothing solved exactly.

There it also bounds the rows between two neighbouring cuts of a chain, a *slice*. Under a
superadditive loss, a side costs at least as much as a smaller side plus the errors of the slices
between them, each with a tree of its own (Mazumder, Meng and Wang, "Quant-BnB", ICML 2022).
A slice has few rows, so its screen is quicker than a side's.
"""

from cpython.time cimport perf_counter
from libc.math cimport INFINITY

from skgrove.tree_search.solver.runtime.platform cimport yield_core
from skgrove.tree_search.solver.search_config cimport ANY
from skgrove.tree_search.solver.views.node_splits cimport NodeSplits

from skgrove.tree_search.solver import costs

cdef double SHARE_TRIED_WITH_TIGHT_SLOPE = costs.SHARE_TRIED_WITH_TIGHT_SLOPE
# A screen gives nothing until it ends. So before a long one, the top node spends a share of that
# time on its likeliest splits, to have a good tree early. A screen is long if it takes so many
# seconds, or so large a share of those that are left. Past a multiple of those, it is not begun.
cdef double LONG_SECONDS = 5, LONG_SHARE = 0.3, HOPELESS_SHARE = 3
cdef double SHARE_BEFORE_LONG_SCREEN = 0.15
# In place of a task's count of visits, which the cache keeps: its bound is a whole screen's.
cdef int SCREENED = -1
cdef Py_ssize_t NANOSECONDS_OF_A_YIELD = 20_000


cdef inline bint has_triples(Worker worker) noexcept nogil:
    return worker.screen is not None and worker.screen.screening.has_triples


cdef inline bint may_screen(Worker worker, Frame frame, const Task* task) noexcept nogil:
    """Whether the node may have sides of depth two, and they lack the screen's bounds."""
    if not has_triples(worker) or frame.best_cost <= frame.screened_below or task.height < 3:
        return False
    return task.height == 3 or task.leaves - 3 <= frame.splits.n_layers


cdef bint screen_pays(
    Worker worker, const Task* task, double n_rows, double n_splits, double n_open
) noexcept nogil:
    """Whether a screen is quicker than trying the open splits that the budgets admit."""
    cdef double n_to_try = min(n_open, task.budgets[0] + 1)
    cdef int k
    for k in range(1, worker.rule_budgets.n_budgets):
        if task.budgets[k] < INFINITY:
            return False  # Only trying shows how many splits a rule admits.
    if worker.config.loss.has_tight_slope:
        n_to_try *= SHARE_TRIED_WITH_TIGHT_SLOPE
    return task.height == 3 and n_to_try > worker.screen.splits_worth(n_rows, n_splits)


cdef double share_to_wait(Worker worker, Frame frame, const Task* task) noexcept nogil:
    """Of a screen's time, how much to spend on single splits first, for the sake of a stop."""
    if task != &worker.root:
        return 0
    cdef double seconds = 1e-9 * worker.screen.nanoseconds(frame.splits.n_rows, frame.splits.size)
    cdef double seconds_left = worker.signals.deadline - perf_counter()
    if seconds > HOPELESS_SHARE * seconds_left:
        return INFINITY
    return SHARE_BEFORE_LONG_SCREEN if seconds > min(LONG_SECONDS, LONG_SHARE * seconds_left) else 0


cdef int screen_at_once_if_it_pays(Worker worker, Frame frame, const Task* task) except -1 nogil:
    if not may_screen(worker, frame, task) or share_to_wait(worker, frame, task) > 0:
        return 0
    cdef double n_open = frame.count_open(task.leaves)
    if screen_pays(worker, task, frame.splits.n_rows, frame.splits.size, n_open):
        screen_node(worker, frame, task)
    return 0


cdef bint screen_late_if_it_pays(
    Worker worker, Frame frame, const Task* task, double n_to_come
) except -1 nogil:
    """Screen once the splits that are tried take as long, if as many are still open."""
    if not may_screen(worker, frame, task):
        return False
    cdef double worth = worker.screen.splits_worth(frame.splits.n_rows, frame.splits.size)
    cdef double share = share_to_wait(worker, frame, task)
    frame.n_tried += n_to_come
    if frame.n_tried <= worth * (share if share and task.budgets[0] == INFINITY else 1):
        return False
    frame.n_tried = 0
    if frame.count_open(task.leaves) <= worth:
        return False
    screen_node(worker, frame, task)
    return True


cdef int screen_node(Worker worker, Frame frame, const Task* task) except -1 nogil:
    worker.screen.is_at_top = task == &worker.root
    worker.screen.find_gains(task.rows, frame.splits, 3, task.leaves, frame.best_cost)
    worker.screen.raise_bounds(frame.splits, 3, task.depth)
    frame.screened_below = frame.best_cost
    return 0


cdef inline uint64_t mark_of_screen(const Task* task) noexcept nogil:
    return mix(task.hash - 1) | 1


cdef int bound_by_screen(Worker worker, Task* task, View parent, int side) except -1 nogil:
    """Raise the bounds of a task that has a height of three to nearly its best cost.

    If another thread is doing that, its result comes sooner than this one's would.
    """
    if task.is_solved or task.n_visits == SCREENED:
        return 0
    cdef uint64_t mark = mark_of_screen(task)
    cdef bint is_mine = worker.cache.is_shared and worker.signals.set_mark(mark)
    if worker.cache.is_shared and not is_mine and worker.signals.is_marked(mark):
        while worker.signals.is_marked(mark):
            yield_core()
            worker.clock.tick(NANOSECONDS_OF_A_YIELD)
        worker._recall(task, task.lower, INFINITY, 0)
        return 0
    screen_task(worker, task, parent, side)
    if is_mine:
        worker.signals.clear_mark(mark)
    return 0


cdef int screen_task(Worker worker, Task* task, View parent, int side) except -1 nogil:
    cdef double leaf_cost = worker._leaf_cost(task)
    if worker.config.is_final(leaf_cost, worker.sums):
        return worker._solve(task, None, parent, INFINITY, side)
    cdef void* frame = worker._frame_for(task, side)
    worker.nodes += 1
    (<Frame>frame).load(task, parent, worker.sums, &worker.scratch)
    (<Frame>frame).best_cost = leaf_cost
    if (<Frame>frame).splits.size and may_screen(worker, <Frame>frame, task):
        screen_node(worker, <Frame>frame, task)
    cdef double least = worker._on_grid((<Frame>frame).splits.least_bound(task.leaves))
    task.lower = max(task.lower, min(leaf_cost, least))
    task.budgeted_lower, task.n_visits = max(task.budgeted_lower, task.lower), SCREENED
    return worker.cache.store(task)


cdef int bound_sides(Worker worker, Frame frame, int first, double upper) except -1 nogil:
    """Screen the frame's two open sides, as far as it takes to show that they cost `upper`."""
    cdef Task* sides = frame.sides
    cdef double n_rows, n_splits = frame.splits.size
    cdef int k, side
    if worker.cache.is_shared and worker.signals.is_marked(mark_of_screen(sides + first)):
        first = 1 - first
    for k in range(2):
        side = first ^ k
        if sides[side].is_solved or sides[side].height != 3:
            continue
        if k and worker.cache.is_shared:  # Another thread may have screened it meanwhile.
            worker._recall(sides + side, sides[side].lower, INFINITY, 0)
        n_rows = frame.splits.side_rows(side, frame.candidate)
        if sides[side].is_solved or sides[0].budgeted_lower + sides[1].budgeted_lower >= upper:
            continue
        if screen_pays(worker, sides + side, n_rows, n_splits, n_splits):
            bound_by_screen(worker, sides + side, frame.view, side)
    return 0


cdef bint has_slices(Worker worker, Frame frame, const Task* task) noexcept nogil:
    """A tree's leaves may be too small on a slice alone, so a least size forbids its use."""
    if frame.between == NULL or task.depth != 4 or task.height != 4 or task.leaves != ANY:
        return False
    cdef Task side = task[0]
    cdef double n_splits = frame.splits.size
    side.height = 3
    return (
        has_triples(worker)
        and task.budgets[0] == INFINITY
        and screen_pays(worker, &side, frame.splits.n_rows / 2.0, n_splits, n_splits)
    )


cdef int bound_by_slices(
    Worker worker, Frame frame, Task* task, Py_ssize_t candidate, double upper
) except -1 nogil:
    """Screen slices around a candidate until it costs `upper`, if that beats screening its sides.

    Its sides would halve the run of cuts. The two halves could then each leave as many slices
    unscreened as the whole run can now.
    """
    cdef Py_ssize_t run[2]
    cdef Py_ssize_t k, n_unknown, n_rows
    cdef double expected, spare, lacking, slice_work, prior = upper / 16
    cdef double side_work = worker.screen.nanoseconds(frame.splits.n_rows / 2.0, frame.splits.size)
    cdef double* between = frame.between + frame.splits.chain[candidate]
    if worker.cache.is_shared:  # This only learns what other threads know of the two sides.
        worker.solve_sides(frame, task, candidate, ANY, ANY, -INFINITY)
    while frame.splits.bound(candidate, ANY) < upper:
        frame.find_run(candidate, run)
        if run[1] - run[0] < 2:
            return 0
        expected, n_unknown, n_rows = 0, 0, 0
        for k in range(run[0], run[1]):
            if between[k] < 0:
                expected += slice_error(frame.splits, candidate, k)
                n_unknown, n_rows = n_unknown + 1, n_rows + slice_rows(frame.splits, candidate, k)
        # Slices are expected to keep the share that others have. The first few count for less.
        expected *= (frame.kept_error + prior) / (frame.sliced_error + prior)
        lacking = upper - frame.splits.bound(candidate, ANY)
        if expected <= lacking:
            return 0
        spare = n_unknown * (1 - lacking / expected)
        slice_work = worker.screen.nanoseconds(<double>n_rows / n_unknown, frame.splits.size)
        if spare * slice_work > 2 * side_work:
            return 0
        k = run[0]
        while between[k] >= 0:
            k += 1
        between[k] = bound_slice(worker, frame, task, candidate, k)
        frame.kept_error += between[k]
        frame.sliced_error += slice_error(frame.splits, candidate, k)
        frame.add_slices(candidate)
    return 0


cdef int bound_with_neighbour(
    Worker worker, Frame frame, Task* task, Py_ssize_t candidate, double upper
) except -1 nogil:
    """Screen the two sides that lie outside the slice between a candidate and an open neighbour.

    They rule out both cuts if that slice can be spared. If not, they were needed anyway.
    """
    cdef Py_ssize_t other
    cdef int side
    for side in range(2):
        other = candidate + 2 * side - 1
        if is_in_chain(frame.splits, candidate, other) and frame.splits.bound(other, ANY) < upper:
            if frame.splits.bound(candidate, ANY) < upper:
                screen_side(worker, frame, task, candidate, 1 - side)
            if frame.splits.bound(candidate, ANY) < upper:
                screen_side(worker, frame, task, other, side)
            break
    return 0


cdef int screen_side(
    Worker worker, Frame frame, Task* task, Py_ssize_t candidate, int side
) except -1 nogil:
    cdef int leaves[2]
    leaves[0] = leaves[1] = ANY
    worker.solve_sides(frame, task, candidate, ANY, ANY, -INFINITY)  # This only opens them.
    if frame.sides[side].height == 3:
        bound_by_screen(worker, frame.sides + side, frame.view, side)
    return frame.learn(candidate, leaves)


# Slice k of a candidate's chain lies between candidates k - 1 and k. At the chain's two ends,
# one of those is missing.

cdef inline bint is_in_chain(NodeSplits splits, Py_ssize_t candidate, Py_ssize_t k) noexcept nogil:
    return 0 <= k < splits.size and splits.chain[k] == splits.chain[candidate]


cdef Py_ssize_t slice_rows(NodeSplits splits, Py_ssize_t candidate, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t end = splits.n_left[k] if is_in_chain(splits, candidate, k) else splits.n_rows
    return end - (splits.n_left[k - 1] if is_in_chain(splits, candidate, k - 1) else 0)


cdef double slice_error(NodeSplits splits, Py_ssize_t candidate, Py_ssize_t k) noexcept nogil:
    """No less than the slice's error as a leaf."""
    if not is_in_chain(splits, candidate, k - 1):
        return splits.leaf_cost[0][k]
    if not is_in_chain(splits, candidate, k):
        return splits.leaf_cost[1][k - 1]
    cdef double on_left = splits.leaf_cost[0][k] - splits.leaf_cost[0][k - 1]
    return max(min(on_left, splits.leaf_cost[1][k - 1] - splits.leaf_cost[1][k]), 0)


cdef double bound_slice(
    Worker worker, Frame frame, Task* task, Py_ssize_t candidate, Py_ssize_t k
) except -1 nogil:
    """No tree of depth three has less error on the slice."""
    cdef Task* own = frame.sides
    cdef uint64_t** spare = worker.sides
    cdef const uint64_t* rows = task.rows
    if is_in_chain(frame.splits, candidate, k):
        frame.view.split_rows(frame.splits.split[k], rows, spare[0], spare[1])
        rows = spare[0]
    if is_in_chain(frame.splits, candidate, k - 1):
        frame.view.split_rows(frame.splits.split[k - 1], rows, spare[1], own.rows)
    else:
        memcpy(own.rows, rows, 8 * worker.config.n_words)
    worker._limit(own, 3, ANY, ANY)
    own.hash = hash_rows(own.rows, worker.config.n_words, own.limits)
    worker._recall(own, 0, INFINITY, 0)
    bound_by_screen(worker, own, frame.view, 0)
    return max(own.lower - 8 * worker.config.penalty - worker.config.loss.slack, 0)
