"""Reads and writes PostgreSQL and SQLite through JDBC. Values travel as text, so that no driver rounds them."""

from __future__ import annotations

import os
import uuid
from dataclasses import dataclass
from typing import Any

from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.sql import DataFrame, functions

from files import located
from job import Failure, Job, without_working_values


@dataclass(frozen=True)
class Database:
    name: str
    # A JDBC URL, or else the path of a SQLite file.
    address: str
    user: str | None = None
    password_env: str | None = None

    @property
    def is_sqlite(self) -> bool:
        return not self.address.startswith("jdbc:postgresql:")

    def options(self, job: Job) -> dict[str, str]:
        given = dict(assignment.partition("=")[::2] for assignment in job.options.jdbc)
        if self.is_sqlite:
            url = "jdbc:sqlite:" + located(job, self.address)[1].toUri().getPath()
            return {"url": given.get(self.name, url), "driver": "org.sqlite.JDBC", "busy_timeout": "30000"}
        options = {"url": given.get(self.name, self.address), "driver": "org.postgresql.Driver"}
        if self.password_env and self.password_env not in os.environ:
            raise Failure(f'The connection "{self.name}" has no password. Set the variable {self.password_env}.')
        login = {"user": self.user, "password": os.environ.get(self.password_env or ""), "stringtype": "unspecified"}
        return options | {name: value for name, value in login.items() if value}

    def connect(self, job: Job) -> Any:
        options, properties = self.options(job), job.java.java.util.Properties()
        for name, value in options.items():
            properties.setProperty(name, value)
        try:
            job.java.org.apache.spark.sql.execution.datasources.jdbc.DriverRegistry.register(options["driver"])
        except Py4JError:
            raise Failure(
                f"Spark lacks the driver {options['driver']}. Give its file to spark-submit --jars."
            ) from None
        return job.java.java.sql.DriverManager.getConnection(options["url"], properties)

    def quote(self, name: str) -> str:
        mark = "`" if self.is_sqlite else '"'
        return mark + name.replace(mark, 2 * mark) + mark

    def found(self, connection: Any, spellings: tuple[str, ...]) -> str:
        """The first spelling of a table's name that the database knows, or else the first."""
        return next((own for own in spellings if stored_names(connection, own) is not None), spellings[0])

    def table(self, job: Job, spellings: tuple[str, ...]) -> str:
        connection = self.connect(job)
        job.end.callback(connection.close)
        return self.found(connection, spellings)

    def literal(self, text: str, kind: str) -> str:
        """A value for a query. In hexadecimal, no text can be taken for SQL."""
        digits = text.encode().hex()
        value = f"CAST(x'{digits}' AS TEXT)" if self.is_sqlite else f"convert_from(decode('{digits}', 'hex'), 'UTF8')"
        if self.is_sqlite and kind == "boolean":
            return str(int(text == "true"))
        return f"CAST({value} AS {kind})" if not self.is_sqlite or kind in ("bigint", "numeric", "float8") else value

    def read(self, job: Job, source: str, columns: list[tuple[str, str]]) -> DataFrame:
        """Each column is its name and its type in Spark. They come back as c0, c1 and so on, and floats as floats."""
        kinds = ["DOUBLE" if kind == "DOUBLE" else "STRING" for _, kind in columns]
        values = [self.quote(name) for name, _ in columns]
        if self.is_sqlite:
            values = [value if kind == "DOUBLE" else f"CAST({value} AS TEXT)" for value, kind in zip(values, kinds)]
        query = f"SELECT {', '.join(f'{value} AS c{at}' for at, value in enumerate(values))} FROM {source}"
        schema = ", ".join(f"c{at} {kind}" for at, kind in enumerate(kinds))
        self.connect(job).close()
        return job.spark.read.format("jdbc").load(
            query=query, customSchema=schema, fetchsize=10000, **self.options(job)
        )


def unchanged(value: str, kind: str) -> str:
    """SQL for the value in this type, or NULL if that would change it."""
    cast = f"try_cast({value} AS {kind})"
    if kind.startswith("DECIMAL"):
        return rf"IF(NOT {value} RLIKE '\\.[0-9]{{{kind[:-1].split(',')[1]},}}[1-9]|[eE]-', {cast}, NULL)"
    return f"IF(length({value}) = 10, {cast}, NULL)" if kind == "DATE" else cast


def read_database(job: Job, name: str, database: Database, source: str, columns: list[tuple[str, str, str]]) -> None:
    """Each column is its name in the database, its name in the SQL, and its type there."""
    rows = database.read(job, source, [(own, kind) for own, _, kind in columns])
    rows = rows.withColumn("_row", functions.array(functions.monotonically_increasing_id())).persist()
    values = [functions.expr(unchanged(f"c{at}", kind)) for at, (_, _, kind) in enumerate(columns)]
    failures = [
        functions.when(
            value.isNull(),
            functions.concat(functions.lit(f', column "{own}": '), f"c{at}", functions.lit(f" is not a {kind}")),
        )
        for at, ((own, _, kind), value) in enumerate(zip(columns, values))
    ]
    job.checked(name, rows.withColumn("_failure", functions.coalesce(*failures)), {})
    job.publish(name, rows.select(*(value.alias(alias) for value, (_, alias, _) in zip(values, columns)), "_row"), None)


def execute(connection: Any, sql: str) -> None:
    statement = connection.createStatement()
    statement.execute(sql)
    statement.close()


def stored_names(connection: Any, table: str) -> list[str] | None:
    """The columns of a table, if there is one."""
    statement = connection.createStatement()
    try:
        described = statement.executeQuery(f"SELECT * FROM {table} WHERE 1 = 0").getMetaData()
        return [described.getColumnName(at + 1) for at in range(described.getColumnCount())]
    except Py4JError:
        return None
    finally:
        statement.close()


def write_database(
    job: Job,
    name: str,
    sql: str,
    database: Database,
    spellings: tuple[str, ...],
    mode: str,
    columns: list[tuple[str, str, str]],
) -> None:
    """Executors fill a staging table, which one transaction moves to the table when the job commits.

    The SQL gives each value as text. Each column is its name in the table, its type in a new table, and that in Spark.
    """
    connection, stage = database.connect(job), f"flumen_stage_{uuid.uuid4().hex}"
    job.end.callback(connection.close)
    table = database.found(connection, spellings)
    stored = stored_names(connection, table)
    if stored is not None and mode == "create":
        raise Failure(f"{name}: The table {table} exists already. Choose the mode append or replace.")
    spelt = {own.lower(): own for own in stored or []} | {own: own for own in stored or []}
    names = [spelt.get(own, spelt.get(own.lower(), own)) for own, _, _ in columns]
    if lacking := [own for own in names if stored is not None and own not in stored]:
        raise Failure(f'{name}: The table {table} has no column "{lacking[0]}".')
    listed = ", ".join(map(database.quote, names))
    definition = ", ".join(f"{database.quote(own)} {kind}" for own, kind, _ in columns)
    like = f"({definition})" if stored is None else f"AS SELECT {listed} FROM {table} WHERE 1 = 0"
    execute(connection, f"CREATE TABLE {stage} {like}")
    job.end.callback(execute, connection, f"DROP TABLE {stage}")

    rows, options = without_working_values(job.sql(sql)).persist(), database.options(job)
    # SQLite takes one writer at a time.
    batches = rows.repartition(1).sortWithinPartitions("_row") if database.is_sqlite else rows
    batches.drop("_row").toDF(*names).write.format("jdbc").save(mode="append", dbtable=stage, **options)
    # A database rounds and cuts without a word, so the rows are read back.
    kinds = [kind for _, _, kind in columns]
    typed = [unchanged(f"c{at}", kind) for at, kind in enumerate(kinds)]
    meant = rows.drop("_row").toDF(*(f"c{at}" for at in range(len(kinds)))).selectExpr(*typed)
    if changed := meant.exceptAll(database.read(job, stage, list(zip(names, kinds))).selectExpr(*typed)).take(1):
        row = ", ".join(f"{own} = {value}" for own, value in zip(names, changed[0]))
        raise Failure(f"{name}: The table {table} would change a value of the row with {row}. Widen its columns.")

    def move() -> None:
        if options["url"] not in job.transactions:
            job.transactions[options["url"]] = database.connect(job)
            job.transactions[options["url"]].setAutoCommit(False)
            job.end.callback(job.transactions[options["url"]].close)
        before = [f"CREATE TABLE IF NOT EXISTS {table} ({definition})"] * (stored is None)
        before += [f"DELETE FROM {table}"] * (mode == "replace")
        for statement in [*before, f"INSERT INTO {table} ({listed}) SELECT {listed} FROM {stage}"]:
            execute(job.transactions[options["url"]], statement)

    job.statements.append(move)
    job.written.append(f"{name}: wrote {rows.count():,} rows to {table}")
