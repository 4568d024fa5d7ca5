"""Random tables with every kind of column, as users have them."""

import unicodedata

import numpy as np
import pandas as pd

JOBS = ["cook", "Cooper's", "École", "big data", "Москва", "a\\b", "ß"]


def draw_table(rng, n_rows, is_new=False):
    """New rows have unseen levels, other spellings of the known ones, and more gaps."""

    def pick(*values, unseen=()):
        values = [*values, *unseen] if is_new else list(values)
        return pd.Series(values).sample(n_rows, replace=True, random_state=rng).array

    def moments(step, count=40):
        steps = rng.integers(0, count, n_rows) * pd.Timedelta(step)
        return pd.Series(pd.Timestamp("2024-02-28 21:00") + pd.to_timedelta(steps))

    def days():
        return moments("9D").dt.normalize()

    def zoned():
        times = moments("1h").dt.tz_localize("UTC")
        return times.dt.tz_convert("America/St_Johns")

    jobs = pick(*JOBS, unseen=["vet", "ecole?"])
    X = pd.DataFrame(
        {
            "size": rng.normal(size=n_rows) * 1e-7,
            "price": rng.integers(0, 300, n_rows) / 10,
            "narrow": (rng.integers(0, 99, n_rows) / 7).astype(np.float32),
            "count": pd.array(rng.integers(-30, 200, n_rows), dtype="Int64"),
            "flag": pd.array(rng.random(n_rows) < 0.5, dtype="boolean"),
            "job": [_respelled(rng, job) for job in jobs] if is_new else jobs,
            "owner": pick("no", "yes"),
            "letter": pick("T", "F"),
            "truth": pd.Categorical(pick("TRUE", "FALSE")),
            "code": pd.Categorical(pick("01", "02", "10", unseen=["03"])),
            "version": pd.Categorical(pick("1.50", "2", "2.5")),
            "children": pick("0", "1", "2", "3+"),
            "zone": pd.Categorical(pick(*range(14), unseen=[14, 15])),
            "grade": pd.Categorical(pick(*"ABCD"), [*"DCBA"], ordered=True),
            "band": pd.cut(rng.random(n_rows), [0, 0.25, 0.5, 1]),
            "day": days().dt.date,
            "moment": moments("100ms"),
            "zoned": zoned(),
            "clock": moments("7min").dt.time,
            "duration": moments("5h") - pd.Timestamp("2024-03-01"),
            "day_level": pd.Categorical(moments("12h", 5)),
            "zoned_level": pd.Categorical(moments("1h", 5).dt.tz_localize("+02:00")),
            "duration_level": pd.Categorical(pd.to_timedelta(pick(9, 24, 30), "h")),
            "day_text": days().dt.strftime("%Y-%m-%d"),
            "month_text": days().dt.strftime("%Y-%m"),
            "moment_text": moments("1h").dt.strftime("%Y-%m-%dT%H:%M:%S"),
            "zoned_text": zoned().dt.strftime("%Y-%m-%dT%H:%M:%S%z"),
            "clock_text": moments("7min").dt.strftime("%H:%M"),
        }
    )
    gaps = 0.15 if is_new else rng.choice([0, 0.2], X.shape[1])
    return X.mask(rng.random(X.shape) < gaps)


def _respelled(rng, text):
    if text != "ß":
        text = rng.choice([str, str.lower, str.upper, str.title])(text)
    text = unicodedata.normalize(rng.choice(["NFC", "NFD"]), text)
    text = text.replace("'", rng.choice(["'", "\N{RIGHT SINGLE QUOTATION MARK}"]))
    text = text.replace(" ", rng.choice([" ", "\N{NO-BREAK SPACE}"]))
    return rng.choice(["", " "]) + text + rng.choice(["", "  ", "\t", "\xa0"])
