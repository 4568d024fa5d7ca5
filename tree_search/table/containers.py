"""What holds a user's table or labels, and how to take parts of it."""

import sys
from collections.abc import Iterator, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

BLOCK_ROWS = 1 << 16
"""Rows converted by one call into a library, which cannot hear Ctrl-C meanwhile."""

EXACT_INTEGERS = 2.0**53
"""From here on, float64 skips integers."""

_FRAMES = {
    "pandas": ("DataFrame",),
    "polars": ("DataFrame",),
    "pyarrow": ("Table", "RecordBatch"),
}
_SERIES = {
    "pandas": ("Series",),
    "polars": ("Series",),
    "pyarrow": ("ChunkedArray", "Array"),
}


def frame_library(X: Any) -> str | None:
    """The library whose data frame ``X`` is, if any. A lazy frame is an error."""
    if type(X) is np.ndarray:
        return None
    if type(X).__name__ == "LazyFrame":
        raise ValueError(
            "X is a LazyFrame, which holds a query and no rows. Pass X.collect()."
        )
    return _library(X, _FRAMES)


def series_library(values: Any) -> str | None:
    """The library whose single column ``values`` is, if any."""
    return _library(values, _SERIES)


def column_names(X: Any) -> list[Any] | None:
    """The headers of a data frame; None for any other table."""
    library = frame_library(X)
    if library is None:
        return None
    if library == "pandas":
        return X.columns.tolist()
    return X.column_names if library == "pyarrow" else X.columns


def frame_column(frame: Any, column: int) -> Any:
    """The column at a position of a data frame."""
    library = frame_library(frame)
    if library == "pandas":
        return frame.iloc[:, column]
    return frame.column(column) if library == "pyarrow" else frame.to_series(column)


def row_slices(n_rows: int, height: int | None = None) -> Iterator[slice]:
    """Cut a range of rows into blocks, by default of ``BLOCK_ROWS``."""
    height = BLOCK_ROWS if height is None else max(1, height)
    return (slice(start, start + height) for start in range(0, n_rows, height))


def as_array(values: Any) -> NDArray[Any]:
    """Like ``np.asarray``, but loses no mask, large integer or number beside text."""
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        missing: Any = np.nan if values.dtype.kind == "f" else None
        if values.dtype.kind in "mM":
            missing = values.dtype.type("NaT")
        return np.where(values.mask, missing, values.data)
    library = series_library(values)
    if library == "pyarrow" and getattr(values, "chunks", None):
        # Converted whole, a chunked dictionary gives one of its values for a null.
        return np.concatenate([as_array(chunk) for chunk in values.chunks])
    if library and len(values) > BLOCK_ROWS:
        series = values.iloc if library == "pandas" else values
        return np.concatenate([np.asarray(series[s]) for s in row_slices(len(values))])
    array = np.asarray(values)
    if not isinstance(values, list | tuple):
        return array
    if array.dtype == np.float64:
        is_large = (np.abs(array) >= EXACT_INTEGERS) & np.isfinite(array)
        return np.array(values, dtype=object) if is_large.any() else array
    if array.dtype.kind == "U":
        objects = np.array(values, dtype=object)
        if not all(isinstance(value, str) for value in objects.flat):
            return objects
    return array


def check_length(argument: str, values: Sized, n_rows: int) -> None:
    if len(values) != n_rows:
        raise ValueError(
            f"X and {argument} have inconsistent numbers of samples: X has {n_rows} "
            f"rows and {argument} has {len(values)}."
        )


def take(X: Any, rows: Any = None, columns: Any = None) -> Any:
    """The rows and columns at these positions, with their dtypes. None means all."""
    library = frame_library(X) or series_library(X)
    if sparse.issparse(X):
        X = X if X.format in ("csr", "csc") else X.tocsr()
    elif library is None and not isinstance(X, np.ndarray):
        X = as_array(X)
    if columns is not None:
        columns = np.asarray(columns, dtype=np.intp).tolist()
        if library == "pyarrow":
            X = X.select(columns)
        else:
            X = X.iloc[:, columns] if library == "pandas" else X[:, columns]
    if rows is not None:
        rows = np.asarray(rows, dtype=np.intp)
        X = X.take(rows) if library in ("pandas", "pyarrow") else X[rows]
    return X


def _library(value: Any, classes: dict[str, tuple[str, ...]]) -> str | None:
    # A library that nobody has imported cannot have made the value.
    for library, names in classes.items():
        module = sys.modules.get(library)
        if module and isinstance(value, tuple(getattr(module, n) for n in names)):
            return library
    return None
