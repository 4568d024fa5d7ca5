"""From the results of cases to the rows of a table."""

import math
from statistics import geometric_mean

import numpy as np

from .jobs import OURS, RELEASE, Result, Row, Table


def by_group(rows: list[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[0].group, []).append(row)
    return groups


def rounded(value: float, digits: int = 2) -> str:
    """A number with a few significant digits, and no exponent."""
    if math.isnan(value):
        return "n/a"
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def fixed(value: float, decimals: int = 3) -> str:
    return "n/a" if math.isnan(value) else f"{value:.{decimals}f}"


def seconds(result: Result | None) -> str:
    if result is None or result.has_failed:
        return "n/a"
    return "over " * (result.status == "stopped") + rounded(result.seconds)


def compare(ours: Result, other: Result) -> int:
    """1 if our error is the higher, -1 if it is the lower, and otherwise 0."""
    one, two = ours["error"], other["error"]
    return 0 if math.isclose(one, two, rel_tol=1e-6) else (one > two) - (one < two)


def pairs(rows: list[Row], label: str) -> list[tuple[Result, Result]]:
    """Our result and another, for each case in which both ran."""
    both = [
        (found[OURS], found[label])
        for _, found in rows
        if {OURS, label} <= found.keys()
    ]
    return [pair for pair in both if not any(result.has_failed for result in pair)]


def speed_up(races: list[tuple[Result, Result]]) -> dict[str, str]:
    """A stopped run counts at the time that it took, unless both were stopped."""
    races = [race for race in races if any(r.status == "done" for r in race)]
    if not races:
        return {"Speed-up": "n/a", "Least": "n/a"}
    ratios = [other.seconds / ours.seconds for ours, other in races]
    stopped = tuple(
        any(r.status != "done" for r in side) for side in zip(*races, strict=True)
    )
    words = {
        (False, True): "at least ",
        (True, False): "at most ",
        (True, True): "roughly ",
    }
    mean = words.get(stopped, "") + rounded(geometric_mean(ratios))
    return {"Speed-up": mean, "Least": rounded(min(ratios))}


def races(rows: list[Row]) -> Table:
    """One line for each group and peer, with the losses in time and in error."""
    table = []
    for group, own in by_group(rows).items():
        labels = {label: None for _, found in own for label in found}
        for label in (label for label in labels if label not in (OURS, RELEASE)):
            both = pairs(own, label)
            done = [
                sum(pair[side].status == "done" for pair in both) for side in (0, 1)
            ]
            slower = sum(b.status == "done" and a.seconds > b.seconds for a, b in both)
            is_scored = any("error" in ours.figures for ours, _ in both)
            worse = sum(compare(*pair) > 0 for pair in both) if is_scored else "n/a"
            table.append(
                {"Problem": group, "Peer": label, "Cases": len(both)}
                | {"Finished: ours, peer's": "{}, {}".format(*done)}
                | speed_up(both)
                | {"Slower in": slower, "Worse in": worse}
            )
    return table


def beside_release(rows: list[Row]) -> Table:
    table = []
    for group, own in by_group(rows).items():
        if both := pairs(own, RELEASE):
            gain = np.mean([ours["skill"] - old["skill"] for ours, old in both])
            line = {"Beside the release": group, "Cases": len(both)} | speed_up(both)
            table.append(line | {"Skill gained": fixed(gain)})
    return table


def mean_by_case(rows: list[Row], label: str, figure: str) -> dict[str, float]:
    """Cases of one name are the splits of one table."""
    values: dict[str, list[float]] = {}
    for case, found in rows:
        if label in found and figure in found[label].figures:
            values.setdefault(case.name, []).append(found[label][figure])
    return {name: float(np.mean(own)) for name, own in values.items()}


def qualities(rows: list[Row], ours: tuple[str, ...] = (OURS,)) -> Table:
    """Each model's mean skill and size, and on how many tables ours are ahead of it."""
    table = []
    for group, own in by_group(rows).items():
        for label in own[0][0].jobs:
            if not (skills := mean_by_case(own, label, "skill")):
                continue
            terms = list(mean_by_case(own, label, "terms").values()) or [math.nan]
            line = {"Problem": group, "Model": label, "Tables": len(skills)}
            line["Score"] = fixed(np.mean(list(skills.values())))
            line["Terms"] = fixed(np.mean(terms), 1)
            for rival in ours:
                rivals = mean_by_case(own, rival, "skill")
                ahead = sum(
                    rivals.get(name, -math.inf) > s for name, s in skills.items()
                )
                line[f"{rival} is ahead on"] = (
                    "n/a" if rival == label or not rivals else ahead
                )
            table.append(line)
    return table
