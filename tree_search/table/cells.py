"""One column of a table, from whatever holds it to numbers or level positions."""

import math
import sys
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Level = str | bool | int | float


class UnsupportedColumnError(ValueError, TypeError):
    """A column holds something that a tree cannot test."""


@dataclass(frozen=True)
class Cells:
    """A column as ``distinct[array]``, or as ``array`` alone if that holds numbers.

    In ``distinct``, None stands for a missing value.
    """

    title: str
    array: NDArray[Any]
    distinct: list[Level | None] | None = None
    has_category_dtype: bool = False
    has_boolean_dtype: bool = False

    @property
    def present(self) -> list[Level]:
        return [value for value in self.distinct or () if value is not None]

    @property
    def has_text(self) -> bool:
        return any(isinstance(value, str) for value in self.present)

    @property
    def is_boolean(self) -> bool:
        return self.has_boolean_dtype or set(map(type, self.present)) == {bool}

    @property
    def looks_categorical(self) -> bool:
        """Text mixed with numbers does not: it is more often a dirty numeric column.

        Objects that are all missing do, since other rows of theirs may hold text.
        """
        if self.distinct is None:
            return False
        return self.has_category_dtype or set(map(type, self.present)) <= {str}

    def numbers(self) -> NDArray[Any]:
        """The codes of a numeric or boolean column."""
        if self.distinct is None:
            return self.array
        for value in self.distinct:
            if isinstance(value, str):
                raise UnsupportedColumnError(
                    f"{self.title} is read as numbers but holds the text {value!r}. "
                    "Convert it, or list it in categorical_features when fitting."
                )
        return np.array(self.distinct, dtype=np.float64)[self.array]

    def factorized(self) -> "Cells":
        """The same column, with ``distinct`` filled in."""
        if self.distinct is not None:
            return self
        distinct, positions = np.unique(self.array, return_inverse=True)
        return _cells(self.title, positions, distinct.tolist())

    def levels(self) -> tuple[Level, ...]:
        """The values that occur, sorted, so that no dtype's own order matters."""
        values = set(self.present)
        text = {value for value in values if isinstance(value, str)}
        return (*sorted(values - text), *sorted(text))

    def level_codes(self, levels: tuple[Level, ...]) -> NDArray[Any]:
        """The codes of a factorized categorical column."""
        code_of: dict[Level | None, float] = {x: i for i, x in enumerate(levels)}
        code_of[None] = math.nan
        codes = [code_of.get(value, len(levels)) for value in self.distinct or ()]
        dtype = np.float32 if len(levels) < 2**24 else np.float64
        return np.array(codes, dtype=dtype)[self.array]


def infinity_error(title: str) -> ValueError:
    return ValueError(
        f"{title} holds infinity or a value too large for float64. Replace it with a "
        "finite number, or with NaN to mark it as missing."
    )


def is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return True
    return isinstance(value, float | np.floating | Decimal) and value != value


def as_array(values: Any) -> NDArray[Any]:
    """Like ``np.asarray``, but masks, and numbers beside strings, are not lost."""
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        return np.where(values.mask, None, values.data)  # type: ignore[call-overload]
    array = np.asarray(values)
    if isinstance(values, list | tuple) and array.dtype.kind == "U":
        objects = np.array(values, dtype=object)
        if not all(isinstance(value, str) for value in objects.flat):
            return objects
    return array


def read_array(title: str, array: NDArray[Any]) -> Cells:
    """Read a column of a NumPy array."""
    if array.dtype.kind in "biuf":
        return Cells(title, array, has_boolean_dtype=array.dtype.kind == "b")
    if array.dtype.kind not in "OUT":
        raise _unsupported(title, array.dtype)
    return _read_objects(title, array.tolist())


def read_pandas(title: str, series: Any, as_levels: bool) -> Cells:
    """Read a pandas Series; ``as_levels`` keeps large nullable integers apart."""
    dtype = series.dtype
    if dtype.kind in "biuf" and isinstance(dtype, np.dtype):
        return read_array(title, series.to_numpy())
    if dtype.kind in "biuf" and not as_levels:
        numbers = series.to_numpy(dtype=np.float64, na_value=np.nan)
        return Cells(title, numbers, has_boolean_dtype=dtype.kind == "b")
    if dtype.kind in "mMc":
        raise _unsupported(title, dtype)
    try:
        positions, distinct = series.factorize(use_na_sentinel=False)
    except (TypeError, NotImplementedError):  # Such as lists: let the error name them.
        return _read_objects(title, series.tolist())
    return _cells(title, positions, distinct.tolist(), dtype.name == "category")


def read_polars(title: str, series: Any, as_levels: bool) -> Cells:
    """Read a polars Series; ``as_levels`` keeps large nullable integers apart."""
    polars = sys.modules["polars"]
    dtype = series.dtype
    if dtype in (polars.String, polars.Categorical, polars.Enum):
        text = series.cast(polars.String)
        distinct = text.drop_nulls().unique()
        positions = text.cast(polars.Enum(distinct)).to_physical().cast(polars.Int64)
        levels = [*distinct, None]
        return Cells(title, positions.fill_null(len(distinct)).to_numpy(), levels, True)
    if dtype.is_temporal() or dtype.is_nested():
        raise _unsupported(title, dtype)
    if as_levels or not (dtype.is_numeric() or dtype == polars.Boolean):
        return _read_objects(title, series.to_list())
    is_boolean = dtype == polars.Boolean
    is_narrow = dtype in (polars.Boolean, polars.UInt8, polars.Int8, polars.Float32)
    if series.has_nulls() or not is_narrow:
        series = series.cast(polars.Float64)
    return Cells(title, series.to_numpy(), has_boolean_dtype=is_boolean)


def _read_objects(title: str, values: list[Any]) -> Cells:
    position_of: dict[Any, int] = {}
    positions = np.empty(len(values), dtype=np.intp)
    for row, value in enumerate(values):
        try:
            positions[row] = position_of.setdefault(value, len(position_of))
        except TypeError:
            raise _unsupported(title, type(value).__name__) from None
    return _cells(title, positions, list(position_of))


def _cells(
    title: str, positions: NDArray[Any], distinct: list[Any], is_category: bool = False
) -> Cells:
    plain = [_plain(title, value, is_category) for value in distinct]
    return Cells(title, positions, plain, is_category)


def _plain(title: str, value: Any, is_category: bool) -> Level | None:
    """The value as a built-in type, the same whichever dtype held it."""
    if isinstance(value, str):
        return str.__str__(value)
    if is_missing(value):
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Real | Decimal) and not isinstance(value, np.timedelta64):
        number = int(value) if isinstance(value, Integral) else float(value)
        if abs(number) > sys.float_info.max:
            raise infinity_error(title)
        return int(number) if number == int(number) else number
    if is_category:  # Such as the intervals of pandas.cut.
        return str(value)
    raise _unsupported(title, type(value).__name__)


def _unsupported(title: str, kind: object) -> UnsupportedColumnError:
    return UnsupportedColumnError(
        f"{title} holds values of type {kind}, but each cell of the X argument must be "
        "a string, a real number, a boolean or missing. Convert or drop the column."
    )
