"""The SQL of each database. ``Dialect`` says what each template means."""

from skgrove.tree_search.export._dialect import Dialect, Reading

_BACKSLASHED = {"\\": r"\\", "\n": r"\n", "\r": r"\r"}
_WORDS_AS_DIGITS = "REPLACE(REPLACE(LOWER({0}), 'true', '1'), 'false', '0')"


def _sqlite() -> Dialect:
    def time_reading(whole_seconds: str, rest: str) -> Reading:
        # SQLite's functions round to milliseconds, so the fraction is kept as text.
        value = f"{whole_seconds} || substr(printf('%.9f', '0' || {rest}), 2)"
        return Reading(value, "'{0}000'", "{0} <> '' AND {value} IS NULL")

    whole = "substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789')"
    # SQLite reads an offset only as +02:00, and not as +02 or +0200.
    with_colon = f"substr({whole}, -2, -99) || ':' || substr({{0}}, -2)"
    in_utc = ", ".join(
        f"datetime({x})" for x in (whole, f"{whole} || ':00'", with_colon)
    )
    clock = "substr('0' || {0}, NULLIF(instr({0}, ':'), 0) - 1)"  # 9:00 is 09:00.
    return Dialect(
        title="SQLite",
        # SQLite takes an unknown name in double quotes for a string.
        name_quotes="`{0}`",
        name_escapes={"`": "``"},
        booleans=("0", "1"),
        has_boolean_type=False,
        greatest="MAX",
        # A bad JSON path is the one error in which SQLite quotes a text.
        refusal="WHEN {test} THEN json_extract('0', {message})",
        key="LOWER(TRIM(REPLACE({0}, char(160), ' '), char(9, 10, 13, 32, 12288)))",
        exact="CAST({0} AS TEXT) COLLATE BINARY",
        typed_number="IIF(typeof({0}) = 'text', NULL, {0})",
        number=Reading(
            "CAST(NULLIF({0}, '') AS REAL)",
            unreadable="{0} <> CAST({0} AS NUMERIC) AND {0} <> ''",
        ),
        boolean=Reading(
            f"CAST(NULLIF({_WORDS_AS_DIGITS}, '') AS REAL)",
            unreadable=f"{_WORDS_AS_DIGITS} NOT IN ('', '0', '1', '0.0', '1.0')",
        ),
        timestamp=time_reading(f"datetime({whole})", "substr({0}, 20)"),
        zoned=time_reading(f"COALESCE({in_utc})", "substr({0}, 20)"),
        time=time_reading(f"time(substr({clock}, 1, 8))", f"substr({clock}, 9)"),
        duration=None,
    )


def _duckdb() -> Dialect:
    number = "NULLIF(CAST({0} AS DOUBLE), 'NaN')"
    return Dialect(
        title="DuckDB",
        has_nanoseconds=True,
        needs_exponent=True,
        greatest="GREATEST",
        refusal="WHEN {test} THEN error({message})",
        text="CAST({0} AS VARCHAR)",
        key="LOWER(TRIM(REPLACE({0}, chr(160), ' '), E' \\t\\n\\r' || chr(12288))) "
        'COLLATE "C"',
        exact='{0} COLLATE "C"',
        typed_number="IF(typeof({0}) SIMILAR TO '(VARCHAR|ENUM).*', NULL, "
        "TRY_CAST({0} AS DOUBLE))",
        is_not_text="typeof({0}) NOT SIMILAR TO '(VARCHAR|ENUM|UUID).*' "
        "AND {0} IS NOT NULL",
        number=Reading(number),
        boolean=Reading(f"CAST({number} AS BOOLEAN)"),
        # DuckDB reads P1DT2H, and pandas' -1 days +23:00:00, without the P, T and +.
        duration=Reading(
            "regexp_replace(CAST({0} AS VARCHAR), '^P|[T+]', '', 'g')::INTERVAL",
            "INTERVAL '{0} seconds'",
        ),
    )


def _postgresql() -> Dialect:
    return Dialect(
        title="PostgreSQL",
        names_ignore_case=False,
        max_name_bytes=63,
        double_literal="{0}::float8",
        greatest="GREATEST",
        refusal="WHEN (CASE WHEN {test} THEN {message} END)::boolean THEN NULL",
        text="{0}::text",
        # A database's default collation never ignores case, as a column's may.
        key="LOWER(BTRIM(NORMALIZE({0} COLLATE \"default\", NFKC), E' \\t\\n\\r'))",
        exact='{0} COLLATE "C"',
        typed_number="CASE jsonb_typeof(to_jsonb({0})) WHEN 'number' THEN "
        "{0}::text::float8 WHEN 'boolean' THEN {0}::text::boolean::int END",
        # By way of text, a REAL is the 0.2 that a client reads, not 0.20000000298.
        number=Reading("NULLIF({0}::text::float8, 'NaN')"),
        boolean=Reading("{0}::text::boolean"),
        duration=Reading("CAST({0} AS INTERVAL)", "INTERVAL '{0} seconds'"),
    )


def _mysql() -> Dialect:
    # By way of text, a FLOAT is the 0.2 that a client reads, not 0.20000000298.
    cell = "NULLIF(CONCAT({0}), '')"
    numeral = "^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$"
    failed = f"{cell} <> '' AND {{value}} IS NULL"
    no_date = f"{cell} NOT REGEXP '^[0-9]{{{{4}}}}-' OR {failed}"
    # The offset of a time in text becomes +HH:MM, and is +00:00 if there is none.
    hours_minutes = "REPLACE(REGEXP_SUBSTR(SUBSTR({0}, 17), '[-+].*'), ':', '')"
    zone = (
        f"INSERT(RPAD(COALESCE(NULLIF({hours_minutes}, ''), '+'), 5, '0'), 4, 0, ':')"
    )
    clock = f"CAST(REGEXP_SUBSTR({cell}, '^.{{{{10}}}}[ T0-9:.]*') AS DATETIME(6))"
    return Dialect(
        title="MySQL",
        name_quotes="`{0}`",
        name_escapes={"`": "``"},
        backslash_string="_utf8mb4 X'{0}'",
        has_boolean_type=False,
        needs_exponent=True,
        greatest="GREATEST",
        # The sum overflows, and the error quotes it.
        refusal="WHEN ~0 + LENGTH({message}) * ({test}) = 0 THEN NULL",
        text="CONVERT({0} USING utf8mb4)",
        key="LOWER(REGEXP_REPLACE(REPLACE({0}, _utf8mb4 X'C2A0', ' '), "
        "'^[[:space:]]+|[[:space:]]+$', '')) COLLATE utf8mb4_bin",
        exact="CAST({0} AS BINARY)",
        typed_number="IF(JSON_ARRAY({0}) LIKE '[\"%', NULL, CONCAT({0}) + 0e0)",
        month="IF({0} LIKE '____-__', CONCAT({0}, '-01'), {0})",
        number=Reading(
            f"CAST({cell} AS DOUBLE)", unreadable=f"{cell} NOT REGEXP '{numeral}'"
        ),
        boolean=Reading(
            f"CAST(NULLIF({_WORDS_AS_DIGITS}, '') AS DOUBLE)",
            unreadable=f"{_WORDS_AS_DIGITS} NOT IN ('', '0', '1', '0.0', '1.0')",
        ),
        timestamp=Reading(f"CAST({cell} AS DATETIME(6))", "TIMESTAMP '{0}'", no_date),
        zoned=Reading(
            f"CONVERT_TZ({clock}, {zone}, '+00:00')",
            "TIMESTAMP '{0}'",
            # A TIMESTAMP reads in the session's zone, which must be UTC all year.
            f"{no_date} OR FROM_UNIXTIME(1e9) <> '2001-09-09 01:46:40' "
            "OR FROM_UNIXTIME(1.2e9) <> '2008-01-10 21:20:00'",
        ),
        time=Reading(
            f"CAST({cell} AS TIME(6))",
            "TIME '{0}'",
            f"{cell} NOT REGEXP '^[0-9]+:[0-9:.]+$' OR {failed}",
        ),
        duration=None,
    )


def _spark() -> Dialect:
    # Outside ANSI mode, a cast that fails gives NULL and no error.
    def strictly(value: str, literal: str = "{0}") -> Reading:
        present = "TRIM(CAST({0} AS STRING)) NOT IN ('', 'NaN')"
        return Reading(value, literal, f"{present} AND {{value}} IS NULL")

    number = "NULLIF(TRY_CAST({0} AS DOUBLE), DOUBLE('NaN'))"
    # Spark's CSV reader makes a time of day a timestamp of today.
    clock = "REGEXP_EXTRACT(CAST({0} AS STRING), '[0-9]+:[0-9:.]+$', 0)"
    return Dialect(
        title="Spark",
        name_quotes="`{0}`",
        name_escapes={"`": "``"},
        # Spark would replace ${name} with the value of a variable.
        string_escapes=_BACKSLASHED | {"'": r"\'", "${": r"\u0024{"},
        needs_exponent=True,
        greatest="GREATEST",
        refusal="WHEN {test} THEN RAISE_ERROR({message})",
        text="CAST({0} AS STRING)",
        key=r"LOWER(BTRIM(REPLACE({0}, '\u00A0', ' '), ' \t\n\r\u3000'))",
        typed_number="IF(typeof({0}) RLIKE 'string|char', NULL, "
        "TRY_CAST({0} AS DOUBLE))",
        number=strictly(number),
        boolean=strictly(
            f"COALESCE({number} = 1, TRY_CAST(CAST({{0}} AS STRING) AS BOOLEAN))"
        ),
        timestamp=strictly("TRY_CAST({0} AS TIMESTAMP_NTZ)", "TIMESTAMP_NTZ '{0}'"),
        zoned=strictly("TRY_CAST({0} AS TIMESTAMP)", "TIMESTAMP '{0}+00:00'"),
        time=strictly(
            f"TRY_CAST('1970-01-01 ' || NULLIF({clock}, '') AS TIMESTAMP_NTZ)",
            "TIMESTAMP_NTZ '1970-01-01 {0}'",
        ),
        duration=strictly(
            "TRY_CAST({0} AS INTERVAL DAY TO SECOND)", "INTERVAL '{0}' SECOND"
        ),
    )


def _bigquery() -> Dialect:
    number = "CAST({0} AS FLOAT64)"
    return Dialect(
        title="BigQuery",
        name_quotes="`{0}`",
        name_escapes=_BACKSLASHED | {"`": r"\`"},
        string_escapes=_BACKSLASHED | {"'": r"\'"},
        greatest="GREATEST",
        refusal="WHEN {test} THEN ERROR({message})",
        text="CAST({0} AS STRING)",
        key="COLLATE(LOWER(TRIM(NORMALIZE({0}, NFKC))), '')",
        exact="COLLATE({0}, '')",
        typed_number="SAFE_CAST(REPLACE(REPLACE(TO_JSON_STRING({0}), 'true', '1'), "
        "'false', '0') AS FLOAT64)",
        number=Reading(f"IF(IS_NAN({number}), NULL, {number})"),
        boolean=Reading("CAST({0} AS BOOL)"),
        timestamp=Reading("CAST({0} AS DATETIME)", "DATETIME '{0}'"),
        zoned=Reading("CAST({0} AS TIMESTAMP)", "TIMESTAMP '{0}+00:00'"),
    )


def _sqlserver() -> Dialect:
    binary = "COLLATE Latin1_General_100_BIN2"
    return Dialect(
        title="SQL Server",
        name_quotes="[{0}]",
        name_escapes={"]": "]]"},
        string_quotes="N'{0}'",
        # A backslash before a line break would join the lines.
        string_escapes={"'": "''", "\\\n": "\\' + N'\n", "\\\r": "\\' + N'\r"},
        booleans=("0", "1"),
        has_boolean_type=False,
        needs_exponent=True,
        text="CAST({0} AS NVARCHAR(MAX))",
        key=f"LOWER(TRIM({{0}})) {binary}",
        exact=f"{{0}} {binary}",
        ignores_trailing_spaces=True,
        month="IIF({0} LIKE '____-__', {0} + '-01', {0})",
        number=Reading("CAST({0} AS FLOAT)"),
        boolean=Reading("CAST({0} AS BIT)"),
        timestamp=Reading("CAST({0} AS DATETIME2)", "CAST('{0}' AS DATETIME2)"),
        zoned=Reading(
            "CAST({0} AS DATETIMEOFFSET)", "CAST('{0} +00:00' AS DATETIMEOFFSET)"
        ),
        time=Reading("CAST({0} AS TIME)", "CAST('{0}' AS TIME)"),
        duration=None,
    )


_DIALECTS = {
    "sqlite": _sqlite(),
    "duckdb": _duckdb(),
    "postgresql": _postgresql(),
    "mysql": _mysql(),
    "spark": _spark(),
    "bigquery": _bigquery(),
    "sqlserver": _sqlserver(),
    "standard": Dialect(),
}


def find_dialect(name: str | None) -> Dialect:
    """The dialect that ``to_sql`` was asked for."""
    known = ", ".join(map(repr, _DIALECTS))
    if name is None:
        raise ValueError(
            "to_sql needs a dialect, since one database would misread the SQL of "
            f"another without an error. Pass as dialect one of {known}."
        )
    if not isinstance(name, str) or name not in _DIALECTS:
        raise ValueError(f"dialect must be one of {known}; got {name!r}.")
    return _DIALECTS[name]
