"""Runs the steps, and changes the targets only when all of them have succeeded."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from pyspark.sql import DataFrame, SparkSession, functions

from computing import PYTHON_FUNCTIONS
from conversions import cast_text, convert_text, read_date, with_faults
from values import Fault

SETTINGS = {
    "ansi.enabled": "true",
    "caseSensitive": "true",
    "session.timeZone": "UTC",
    # A decimal that is too large is then NULL from try_add and its kin, and never loses places.
    "decimalOperations.allowPrecisionLoss": "false",
    "variable.substitute": "false",
    "execution.pythonUDF.arrow.enabled": "false",
    "parquet.datetimeRebaseModeInRead": "CORRECTED",
    "parquet.datetimeRebaseModeInWrite": "CORRECTED",
    # A step names its working values, and each name takes the analyzer a round.
    "analyzer.maxIterations": "5000",
    # These two would write the working values out in full wherever they are used.
    "constraintPropagation.enabled": "false",
    "optimizer.excludedRules": "org.apache.spark.sql.catalyst.optimizer.PushDownPredicates",
}
SQL_FUNCTIONS = [
    r"""quoted(text STRING) RETURNS STRING RETURN concat(
        '"', replace(replace(replace(left(text, 80), '\n', '\\n'), '\r', '\\r'), '\t', '\\t'),
        IF(length(text) > 80, '…', ''), '"')""",
    # Each character stays one character.
    """capitals(text STRING) RETURNS STRING RETURN IF(length(upper(text)) = length(text), upper(text),
        array_join(transform(split(text, ''), each -> IF(length(upper(each)) = 1, upper(each), each)), ''))""",
    """small_letters(text STRING) RETURNS STRING RETURN IF(text RLIKE '[İΣ]',
        array_join(transform(split(text, ''), each -> IF(each = 'İ', each, lower(each))), ''), lower(text))""",
    """dictionary_order(a STRING, b STRING) RETURNS INT RETURN CASE
        WHEN collate(a, 'UNICODE') < collate(b, 'UNICODE') THEN -1
        WHEN collate(a, 'UNICODE') > collate(b, 'UNICODE') THEN 1
        WHEN a < b THEN -1 WHEN a > b THEN 1 WHEN a = b THEN 0 END""",
]


class Failure(Exception):
    """Stops the job with a message."""


@dataclass(frozen=True)
class Parameter:
    name: str
    # What the SQL calls it.
    marker: str
    kind: str
    default: str
    choices: tuple[str, ...] = ()
    help: str = ""

    def accepted(self, text: str) -> str:
        try:
            value = cast_text(text, self.kind)
        except Fault as fault:
            advice = " To give it that type, export again with --set." * (fault.kept is not None)
            raise Failure(f'The parameter "{self.name}" has type {self.kind}, but {fault.message}.{advice}') from None
        if self.choices and value not in [cast_text(choice, self.kind) for choice in self.choices]:
            raise Failure(f'The parameter "{self.name}" has no choice "{text}". Choose from {", ".join(self.choices)}.')
        return value


def without_working_values(rows: DataFrame) -> DataFrame:
    return rows.drop(*(column for column in rows.columns if re.fullmatch("_[0-9]+", column)))


class Job:
    def __init__(
        self,
        spark: SparkSession,
        options: argparse.Namespace,
        values: dict[str, str],
        targets: list[str],
        end: ExitStack,
    ) -> None:
        self.spark, self.options, self.values, self.end = spark, options, values, end
        # A folder or a pattern leaves the targets out. These are the files that such have taken in.
        self.targets, self.listed = targets, set[str]()
        self.java: Any = spark.sparkContext._jvm
        # Databases commit first, and then files take their places.
        self.transactions: dict[str, Any] = {}
        self.statements: list[Callable[[], None]] = []
        self.swaps: list[Callable[[ExitStack], None]] = []
        self.written: list[str] = []
        self.prepare()

    def prepare(self) -> None:
        for name, value in SETTINGS.items():
            self.spark.conf.set(f"spark.sql.{name}", value)
        for definition in SQL_FUNCTIONS:
            self.spark.sql(f"CREATE OR REPLACE TEMPORARY FUNCTION {definition}")
        for convert in (cast_text, convert_text, read_date):
            self.spark.udf.register(convert.__name__, with_faults(convert), "value STRING, code INT, message STRING")
        for kind, group in PYTHON_FUNCTIONS.items():
            for function in group:
                self.spark.udf.register(function.__name__, function, kind)

    def sql(self, text: str) -> DataFrame:
        return self.spark.sql(text, args={name: value for name, value in self.values.items() if f":{name}" in text})

    def checked(self, node: str, rows: DataFrame, notes: dict[str, str], numbered: bool = True) -> DataFrame:
        """Fails at the first row that has a _failure, and tells how many rows meet the condition of each note."""
        counts = [f"count_if({condition})" for condition in notes.values()]
        if "_failure" in rows.columns:
            counts.append("min(IF(_failure IS NULL, NULL, struct(_row, _failure)))")
        found = list(rows.selectExpr(*counts).collect()[0]) if counts else []
        if "_failure" in rows.columns and found[-1]:
            place, problem = found[-1]
            is_earlier = functions.col("_row") < functions.array(*(functions.lit(part).cast("long") for part in place))
            row = f"Row {rows.where(is_earlier).count() + 1:,}" if numbered else ""
            raise Failure(f"{node}: {row}{problem}.")
        for note, count in zip(notes, found):
            if count:
                print(f"{node}: {count:,} row{'s' * (count != 1)} {note}.", file=sys.stderr)
        return rows.drop("_failure")

    def step(
        self,
        name: str,
        sql: str,
        outputs: dict[str, str] | None = None,
        notes: dict[str, str] | None = None,
        keep: bool = False,
    ) -> None:
        """Makes a view of a node's rows, or one for each of its outputs. A step that is kept is computed only once."""
        rows = self.sql(sql)
        self.publish(name, self.checked(name, rows.persist() if keep else rows, notes or {}), outputs)

    def publish(self, name: str, rows: DataFrame, outputs: dict[str, str] | None) -> None:
        (rows if outputs else without_working_values(rows)).createOrReplaceTempView(name)
        for view, own in [(view, self.sql(sql)) for view, sql in (outputs or {}).items()]:
            own.createOrReplaceTempView(view)

    def value(self, node: str, sql: str) -> str:
        """The one value of a property that is computed from parameters."""
        value = self.checked(node, self.sql(sql), {}, numbered=False).select("value").collect()[0][0]
        if value is None:
            raise Failure(f"{node}: An expression gives NULL, which no property takes.")
        return str(value)

    def require(self, node: str, sql: str) -> None:
        self.checked(node, self.sql(sql), {}, numbered=False)

    def set(self, marker: str, value: str) -> None:
        self.values[marker] = value

    def count_into(self, marker: str, view: str) -> None:
        self.values[marker] = str(self.spark.table(view).count())

    def commit(self) -> None:
        for statement in self.statements:
            statement()
        with ExitStack() as undo:
            for swap in self.swaps:
                swap(undo)
            for transaction in self.transactions.values():
                transaction.commit()
            undo.pop_all()
        print(*self.written, sep="\n", file=sys.stderr)


def command_line(title: str, folder: str, parameters: list[Parameter]) -> tuple[argparse.Namespace, dict[str, str]]:
    parser = argparse.ArgumentParser(description=title.replace("%", "%%"), allow_abbrev=False)
    parser.add_argument("--folder", default=folder, help="where relative paths start, such as s3a://bucket/sales")
    parser.add_argument("--parts", action="store_true", help="write each target as a folder of parts")
    parser.add_argument("--jdbc", action="append", default=[], metavar="CONNECTION=URL", help="use another database")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="set any parameter")
    for own in parameters:
        if own.name.isidentifier() and own.name not in ("folder", "parts", "jdbc", "set", "help"):
            about = f"{own.help} ({own.kind}, by default {own.default})".replace("%", "%%")
            parser.add_argument(
                f"--{own.name}", dest="set", action="append", type=f"{own.name}=".__add__, metavar="VALUE", help=about
            )
    options = parser.parse_args()
    texts = {own.name: own.default for own in parameters}
    for name, has_value, text in (assignment.partition("=") for assignment in options.set):
        if name not in texts or not has_value:
            parser.error(f"--set needs NAME=VALUE, with one of these names: {', '.join(texts) or 'there are none'}")
        texts[name] = text
    now = datetime.now(timezone.utc)
    clocks = {"_now": now.astimezone(), "_utc_now": now}
    values = {name: clock.replace(tzinfo=None).isoformat(" ", "milliseconds") for name, clock in clocks.items()}
    return options, values | {own.marker: own.accepted(texts[own.name]) for own in parameters}


def run(steps: Callable[[Job], None], title: str, folder: str, parameters: list[Parameter], targets: list[str]) -> None:
    try:
        options, values = command_line(title, folder, parameters)
        spark = SparkSession.builder.appName(title).getOrCreate()
        if int(spark.version.split(".")[0]) < 4:
            raise Failure(f"This job needs Spark 4.0 or later, and this is {spark.version}.")
        with ExitStack() as end:
            job = Job(spark, options, values, targets, end)
            steps(job)
            job.commit()
    except Failure as failure:
        sys.exit(f"error: {failure}")
