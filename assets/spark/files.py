"""Finds files, reads Parquet, and writes drafts that take the places of the targets when the job commits."""

from __future__ import annotations

import fnmatch
import json
import re
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from itertools import chain
from typing import Any

from pyspark.sql import DataFrame, functions

from job import Failure, Job, without_working_values


def located(job: Job, path: str) -> tuple[Any, Any]:
    """Hadoop's file system for a path, and the whole path."""
    hadoop = job.java.org.apache.hadoop.fs
    whole = hadoop.Path(
        hadoop.Path(job.options.folder),
        hadoop.Path(path if re.match("[^/]*:/", path) else f"./{path}" if path[:1] not in "/\\" else path),
    )
    system = whole.getFileSystem(job.spark.sparkContext._jsc.hadoopConfiguration())
    # The usual local one would leave a checksum beside each file.
    return system.getRaw() if system.getScheme() == "file" else system, system.makeQualified(whole)


def found_files(
    job: Job, node: str, path: str, extensions: tuple[str, ...], unreadable: tuple[str, ...] = (".zip",)
) -> list[tuple[str, Any]]:
    """Each file as the package would spell it, and Hadoop's status of it."""
    system, whole = located(job, path)
    if system.isFile(whole):
        files = [(path, system.getFileStatus(whole))]
    else:
        is_folder, own = system.exists(whole), {located(job, target)[1].toString() for target in job.targets}
        folder, start = (
            (whole, path.rstrip("/") + "/") if is_folder else (whole.getParent(), path[: path.rfind("/") + 1])
        )
        pattern, files = re.compile(fnmatch.translate(whole.getName()), re.IGNORECASE | re.ASCII), []
        for status in system.listStatus(folder) if system.isDirectory(folder) else []:
            name, place = status.getPath().getName(), status.getPath().toString()
            is_meant = ends_in(name, extensions + unreadable) if is_folder else pattern.match(name)
            is_hidden = name.startswith((".", "~$")) or name.lower() in ("thumbs.db", "desktop.ini")
            if status.isFile() and is_meant and not is_hidden and place not in own:
                files.append((start + name, status))
                job.listed.add(place)
    if not files:
        raise Failure(f"{node}: There is no file at {whole.toString()}. --folder says where paths start.")
    if others := [name for name, _ in files if ends_in(name, unreadable)]:
        raise Failure(f"{node}: This job cannot read the format of {others[0]}.")
    return sorted(files, key=lambda file: file[0])


def ends_in(name: str, extensions: tuple[str, ...]) -> bool:
    return name.lower().removesuffix(".gz").endswith(extensions)


def literal_paths(node: str, files: list[tuple[str, Any]]) -> list[str]:
    for name, status in files:
        if status.getPath().getName().startswith(("_", ".")):
            raise Failure(f"{node}: Spark passes over {name}, because of how its name starts. Rename it.")
    return [re.sub(r"[][*?{}\\]", r"\\\g<0>", status.getPath().toString()) for _, status in files]


def small_table(job: Job, rows: list[dict[str, Any]], columns: str) -> DataFrame:
    table = functions.from_json(functions.lit(json.dumps(rows)), f"ARRAY<STRUCT<{columns}>>")
    return functions.broadcast(job.spark.range(1).select(functions.inline(table)))


def with_file_numbers(job: Job, rows: DataFrame, files: list[tuple[str, Any]]) -> DataFrame:
    """The rows with _file, which is the position of the file at their _path."""
    if len(files) == 1:
        return rows.withColumn("_file", functions.lit(0).cast("long"))
    paths = [{"_path": status.getPath().toUri().getPath(), "_file": at} for at, (_, status) in enumerate(files)]
    path = r"url_decode(replace(regexp_replace(_path, '^[^:/]+:(//[^/]*)?', ''), '+', '%2B'))"
    rows = rows.withColumn("_path", functions.expr(path)).join(
        small_table(job, paths, "_path STRING, _file LONG"), "_path", "left"
    )
    return rows.withColumn("_file", functions.expr("coalesce(_file, raise_error(concat('No such file: ', _path)))"))


def read_parquet(job: Job, name: str, path: str, columns: list[tuple[str, str, str]]) -> None:
    """Each column is its name in the file, its name in the SQL, and its type there."""
    files = found_files(job, name, path, (".parquet", ".pq"), (".arrow", ".arrows", ".feather", ".ipc", ".zip"))
    rows = job.spark.read.option("mergeSchema", "true").parquet(*literal_paths(name, files))
    stored = {field.name: field.dataType.simpleString() for field in rows.schema}
    if set(stored) != {own for own, _, _ in columns}:
        raise Failure(f"{name}: {path} has other columns than at the export: {', '.join(stored)}. Export again.")
    for own, _, kind in columns:
        wider = re.sub("^(tinyint|smallint|int)$", "bigint", stored[own])
        if re.sub(r"\([0-9]+", "", wider) not in (re.sub(r"\([0-9]+", "", kind.lower()), "void"):
            raise Failure(f'{name}: "{own}" is {stored[own]} in {path}, and was {kind} at the export. Export again.')
    values = [rows["`" + own.replace("`", "``") + "`"].cast(kind).alias(alias) for own, alias, kind in columns]
    origin = rows.metadataColumn("_metadata")
    rows = rows.select(*values, origin["file_path"].alias("_path"), origin["row_index"].alias("_line"))
    rows = with_file_numbers(job, rows, files).withColumn("_row", functions.array("_file", "_line"))
    job.publish(name, rows.drop("_path", "_file", "_line"), None)


def write_file(job: Job, name: str, path: str, write: Callable[[str], None], start: str = "") -> None:
    """`write` fills a folder with parts. Unless the job was asked for parts, they are joined after `start`."""
    system, target = located(job, path)
    hadoop, folder = job.java.org.apache.hadoop, target.getParent()
    if system.isDirectory(target) and not (job.options.parts and system.exists(hadoop.fs.Path(target, "_SUCCESS"))):
        raise Failure(f"{name}: {path} is a folder. Remove it, or choose another name.")
    if target.toString() in job.listed:
        raise Failure(f"{name}: {path} is among the files that this job reads. Write it to another folder.")
    while not system.exists(folder):
        folder = folder.getParent()
    work = hadoop.fs.Path(folder, f".flumen-{uuid.uuid4().hex}")
    parts, joined, old = (hadoop.fs.Path(work, own) for own in ("parts", "joined", "old"))
    job.end.callback(system.delete, work, True)
    write(parts.toString())
    if not job.options.parts:
        out = system.create(joined)
        out.write(start.encode())
        names = [status.getPath().getName() for status in system.listStatus(parts)]
        for part in sorted((own for own in names if own.startswith("part-")), key=lambda own: int(own.split("-")[1])):
            source = system.open(hadoop.fs.Path(parts, part))
            hadoop.io.IOUtils.copyBytes(source, out, 1 << 20, False)
            source.close()
        out.close()

    def swap(undo: ExitStack) -> None:
        system.mkdirs(target.getParent())
        for source, place in [(target, old)] * system.exists(target) + [
            (parts if job.options.parts else joined, target)
        ]:
            if not system.rename(source, place):
                raise Failure(f"{name}: Cannot replace {path}.")
            undo.callback(system.rename, place, source)

    job.swaps.append(swap)
    job.written.append(f"{name}: wrote {target.toString()}")


def write_csv(
    job: Job,
    name: str,
    sql: str,
    path: str,
    header: str,
    delimiter: str = ",",
    line_end: str = "\n",
    null: str = "",
    is_sorted: bool = False,
) -> None:
    """The SQL gives each value as text. Quotes tell the empty text from NULL."""
    rows = without_working_values(job.sql(sql))
    rows = (rows.orderBy("_row") if is_sorted else rows).drop("_row")
    rows = rows.toDF(*(f"c{at}" for at in range(len(rows.columns))))
    special = "[" + "".join(f"\\x{{{ord(sign):x}}}" for sign in '"\r\n' + delimiter) + "]"
    fields = []
    for value in (rows[column] for column in rows.columns):
        enclosed = functions.concat(functions.lit('"'), functions.regexp_replace(value, '"', '""'), functions.lit('"'))
        field = functions.when(value.rlike(special) | value.isin("", null), enclosed).otherwise(value)
        fields.append(functions.coalesce(field, functions.lit(null)))
    lines = rows.select(functions.concat_ws(delimiter, *fields))

    def write(folder: str) -> None:
        first = [(header.removesuffix(line_end),)] * (job.options.parts and header.endswith(line_end))
        headed = (
            job.spark.createDataFrame(lines.rdd.mapPartitions(lambda own: chain(first, own)), "line STRING")
            if first
            else lines
        )
        headed.write.text(folder, lineSep=line_end)

    write_file(job, name, path, write, header)


def write_parquet(job: Job, name: str, sql: str, path: str, names: list[str], is_sorted: bool = False) -> None:
    rows = job.sql(sql)
    if job.options.parts:
        rows = rows.orderBy("_row") if is_sorted else rows
    else:
        rows = rows.repartition(1).sortWithinPartitions("_row")
    write_file(job, name, path, rows.drop("_row").toDF(*names).write.option("maxRecordsPerFile", 0).parquet)
