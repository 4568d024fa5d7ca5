"""Real databases to run the exported SQL in.

The servers are started in a temporary folder, and listen only on a socket inside it.
Spark runs on one thread, and listens only on the loopback address.
"""

import csv
import datetime
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass

import pandas as pd
import pytest

TYPES = {
    "boolean": "BOOLEAN",
    "integer": "BIGINT",
    "floating": "DOUBLE PRECISION",
    "string": "VARCHAR(200)",
    "empty": "VARCHAR(200)",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "zoned": "TIMESTAMP WITH TIME ZONE",
    "time": "TIME",
    "timedelta": "INTERVAL",
}
MYSQL_TYPES = {"datetime": "DATETIME(6)", "zoned": "DATETIME(6)", "time": "TIME(6)"}


@dataclass
class Database:
    dialect: str
    connection: object
    error: type

    def execute(self, statement):
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def load(self, X, **types):
        """Make ``X`` the table t. ``types`` overrides the SQL types of columns."""
        known = TYPES | (MYSQL_TYPES if self.dialect == "mysql" else {})
        mark = "`" if self.dialect == "mysql" else '"'
        declared, columns = ["position INTEGER"], [range(len(X))]
        for name in X:
            cells = X[name].astype(object)
            kind = pd.api.types.infer_dtype(cells.dropna())
            kind = "zoned" if getattr(X[name].dtype, "tz", None) else kind
            quoted = mark + name.replace(mark, 2 * mark) + mark
            declared.append(f"{quoted} {types.get(name) or known[kind]}")
            columns.append([self._plain(cell) for cell in cells])
        self._create(declared, list(zip(*columns, strict=True)))

    def load_frame(self, X):
        """Load ``X`` in the way that is usual for this database."""
        numbered = X.assign(position=range(len(X)))
        if self.dialect == "sqlite":
            # pandas cannot write a category of timestamps, but can write their text.
            for name in X.select_dtypes("category"):
                if X[name].cat.categories.dtype.kind == "M":
                    numbered[name] = X[name].map(str, na_action="ignore")
            numbered.to_sql("t", self.connection, if_exists="replace", index=False)
        elif self.dialect == "duckdb":
            self.connection.from_df(numbered).create_view("frame")
            self.connection.execute("CREATE OR REPLACE TABLE t AS FROM frame")
        else:
            self.load(X)

    def load_csv(self, path):
        """DuckDB guesses the types; the others get text, as by SQLite's .import."""
        if self.dialect == "duckdb":
            self.execute(f"CREATE OR REPLACE TABLE t AS FROM read_csv('{path}')")
            return
        with open(path, newline="", encoding="utf-8") as file:
            (_, *names), *rows = csv.reader(file)
        if self.dialect == "postgresql":  # Its COPY reads an empty field as NULL.
            rows = [[cell or None for cell in row] for row in rows]
        mark = "`" if self.dialect == "mysql" else '"'
        self._create(
            ["position INTEGER", *(f"{mark}{x}{mark} TEXT" for x in names)], rows
        )

    def select(self, expression):
        return self.select_all([expression])[0]

    def select_all(self, expressions):
        rows = self.execute(f"SELECT {', '.join(expressions)} FROM t ORDER BY position")
        return [list(column) for column in zip(*rows, strict=True)]

    def _create(self, declared, rows):
        self.execute("DROP TABLE IF EXISTS t")
        self.execute(f"CREATE TABLE t ({', '.join(declared)})")
        slot = "?" if self.dialect in ("sqlite", "duckdb") else "%s"
        slots = ", ".join([f"({', '.join([slot] * len(declared))})"] * len(rows))
        values = [cell for row in rows for cell in row]
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(f"INSERT INTO t VALUES {slots}", values)

    def _plain(self, cell):
        if pd.isna(cell):
            return None
        if isinstance(cell, pd.Timedelta):
            return cell.to_pytimedelta()
        if isinstance(cell, pd.Timestamp):
            if cell.tz and self.dialect == "mysql":
                cell = cell.tz_convert(None)
            cell = cell.to_pydatetime()
        is_moment = isinstance(cell, datetime.date | datetime.time)
        return str(cell) if is_moment and self.dialect == "sqlite" else cell


class Spark(Database):
    def execute(self, statement):
        return self.connection.sql(statement).collect()

    def load(self, X, **types):
        import pyarrow

        # Spark has no type that is sure to hold a time of day, or a category.
        X = X.assign(position=range(len(X)))
        for name, column in X.items():
            if pd.api.types.infer_dtype(column.dropna()) == "time":
                X[name] = column.map(str, na_action="ignore")
            elif column.dtype == "category":
                X[name] = (
                    pd.Series(column.astype(object).tolist())
                    .where(column.notna().to_numpy())
                    .to_numpy()
                )
        frame = self.connection.createDataFrame(pyarrow.table(X.reset_index(drop=True)))
        casts = {"FLOAT4": "FLOAT", "FLOAT8": "DOUBLE", "TEXT": "STRING"}
        for name, kind in types.items():
            frame = frame.withColumn(name, frame[name].cast(casts.get(kind, kind)))
        frame.createOrReplaceTempView("t")

    def load_csv(self, path):
        frame = self.connection.read.csv(str(path), header=True, inferSchema=True)
        frame.createOrReplaceTempView("t")


@contextmanager
def spark():
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = {
            "spark.master": "local[1]",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.local.dir": folder,
            "spark.sql.warehouse.dir": folder,
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.session.timeZone": "UTC",
        }
        with SparkSession.builder.config(map=settings).getOrCreate() as session:
            yield Spark("spark", session, PySparkException)


@contextmanager
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield Database("sqlite", connection, sqlite3.Error)


@contextmanager
def duckdb():
    driver = pytest.importorskip("duckdb")
    with driver.connect(config={"threads": 1}) as connection:
        yield Database("duckdb", connection, driver.Error)


@contextmanager
def postgresql():
    import psycopg

    programs = subprocess.check_output(["pg_config", "--bindir"], text=True).strip()
    with _private_folder() as (folder, as_owner):
        data = f"{folder}/data"
        create = [
            f"{programs}/initdb",
            "-NA",
            "trust",
            "-E",
            "UTF8",
            "-U",
            "test",
            data,
        ]
        subprocess.run(create, check=True, stdout=subprocess.DEVNULL, **as_owner)
        serve = [f"{programs}/postgres", "-FD", data, "-h", "", "-k", folder]

        def connect():
            return psycopg.connect(
                host=folder, user="test", dbname="postgres", autocommit=True
            )

        with _server(serve, as_owner, connect, psycopg.OperationalError) as connection:
            yield Database("postgresql", connection, psycopg.Error)


@contextmanager
def mariadb():
    import pymysql

    with _private_folder() as (folder, as_owner):
        serve = [
            "mariadbd",
            "--no-defaults",
            "--skip-networking",
            "--skip-grant-tables",
        ]
        serve += [f"--datadir={folder}", f"--socket={folder}/socket"]
        serve += [f"--pid-file={folder}/pid"]

        def connect():
            return pymysql.connect(unix_socket=f"{folder}/socket", autocommit=True)

        with _server(serve, as_owner, connect, pymysql.OperationalError) as connection:
            database = Database("mysql", connection, pymysql.Error)
            database.execute("CREATE DATABASE trees CHARACTER SET utf8mb4")
            database.execute("USE trees")
            database.execute("SET time_zone = '+00:00'")
            yield database


@contextmanager
def _private_folder():
    """A folder, and the arguments that run a program as its owner."""
    with tempfile.TemporaryDirectory() as folder:
        as_owner = {"cwd": folder}
        if os.geteuid() == 0:  # Neither server will run as root.
            shutil.chown(folder, "nobody")
            as_owner["user"] = "nobody"
        yield folder, as_owner


@contextmanager
def _server(command, as_owner, connect, not_ready):
    with subprocess.Popen(command, **as_owner) as server:
        try:
            deadline = time.monotonic() + 120
            while True:
                try:
                    connection = connect()
                    break
                except not_ready:
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise
                    time.sleep(0.2)
            with closing(connection):
                yield connection
        finally:
            server.terminate()
