"""Runs packages in Flumen, and their exported jobs on Spark with two executors, and compares what they write.

    compare.py FLUMEN [--submit] [--only NAME]... [PACKAGE]...

With no package, it takes the examples that can be exported, the cases beside this file, and `expressions.txt`.
Those in `database` run on SQLite, and on PostgreSQL if psql's variables name a server (.ci/postgres starts one).
It needs pyspark, Java, and Debian's libpostgresql-jdbc-java and libxerial-sqlite-jdbc-java.
"""

import argparse
import contextlib
import io
import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "examples"
CLUSTER = "local-cluster[2,1,1024]"
# Debian's JDBC drivers.
JARS = "/usr/share/java/postgresql.jar,/usr/share/java/xerial-sqlite-jdbc.jar"
SETTINGS = {
    "spark.jars": JARS,
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "3",
    "spark.log.level": "OFF",
}
EXPRESSIONS_IN_A_NODE = 20

Runner = Callable[[Path, list[str]], str | None]


def expression_packages() -> Iterator[tuple[str, str]]:
    """Each row meets each expression by itself, so that every value and every error is compared."""
    for section in re.split(r"^== ", (HERE / "expressions.txt").read_text(), flags=re.MULTILINE)[1:]:
        heading, table, listed = section.split("\n--\n")
        (name, types), expressions = heading.split(" ", 1), listed.strip().splitlines()
        is_ssis = name.startswith("ssis")
        text = "format = 1\n" + "dialect = 'ssis'\n" * is_ssis
        text += f"[nodes.rows]\nkind = 'table'\ntypes = {types}\ndata = '''\n{table}\n'''\n"
        for start in range(0, len(expressions), EXPRESSIONS_IN_A_NODE):
            own = dict(enumerate(expressions[start : start + EXPRESSIONS_IN_A_NODE], start))
            turns = "\n".join(map(str, own))
            # SSIS has no bare NULL, but a NULL condition gives one.
            form = "(turn == {0} ? TRUE : NULL(DT_BOOL)) ? ({1}) : ({1})" if is_ssis else "turn == {0} ? ({1}) : NULL"
            columns = ",".join(
                f"{{ name = {json.dumps(each)}, expression = {json.dumps(form.format(at, each))} }}"
                for at, each in own.items()
            )
            text += f"""
                [nodes.turns_{start}]\nkind = 'table'\ndata = '''\nturn\n{turns}\n'''
                [nodes.pairs_{start}]\nkind = 'cross_join'\nleft = 'rows'\nright = 'turns_{start}'
                [nodes.values_{start}]\nkind = 'derived_column'\ninput = 'pairs_{start}'\ncolumns = [{columns}]
                on_error = 'redirect'\non_truncation = 'redirect'
                # compare: values_{start} values_{start}.errors
                """
        yield name, text


def with_targets(text: str) -> str:
    """A line such as `# compare: a a.errors` asks for a file of the rows at those ports."""
    ports = " ".join(re.findall(r"^\s*# compare: (.*)", text, flags=re.MULTILINE)).split()
    target = "\n[nodes.compared_{}]\nkind = 'write_csv'\ninput = '{port}'\npath = 'out/{port}.csv'\n"
    return text + "".join(target.format(at, port=port) for at, port in enumerate(ports))


def flumen(program: Path, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=False)


def submit(job: Path, arguments: list[str]) -> str | None:
    """Gives the message of a job that fails."""
    settings = [part for name, value in SETTINGS.items() for part in ("--conf", f"{name}={value}")]
    command = [str(Path(sys.executable).with_name("spark-submit")), "--master", CLUSTER, *settings]
    ended = subprocess.run([*command, job, *arguments], capture_output=True, text=True, check=False)
    return ended.stderr + ended.stdout if ended.returncode else None


def run_here(job: Path, arguments: list[str]) -> str | None:
    """As `submit`, but with one cluster for all jobs."""
    spark = SparkSession.builder.master(CLUSTER).config(map={**SETTINGS}).getOrCreate()
    sys.argv = [str(job), *arguments]
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            runpy.run_path(str(job), run_name="__main__")
    except SystemExit as stop:
        return str(stop.code)
    except (PySparkException, Py4JError) as error:
        return str(error)[:2000]
    finally:
        spark.catalog.clearCache()
    return None


def written(program: Path, folder: Path) -> dict[str, list[str]]:
    """The lines of each file. They are sorted, unless the name of the file says that they are."""
    found = {}
    for file in folder.glob("*"):
        if file.suffix == ".parquet":
            # Only Flumen's own files say which decimals are shown without their last zeros.
            shown = flumen(program, "preview", file, "--all", "--format", "csv").stdout
            text = re.sub(r"(?m)\.0+(?=,|$)|(\.[0-9]*[1-9])0+(?=,|$)", r"\1", shown)
        elif file.is_dir():
            parts = [part.read_bytes().decode().partition("\n") for part in sorted(file.glob("part-*"))]
            text = "".join({header + end for header, end, _ in parts}) + "".join(rows for _, _, rows in parts)
        else:
            text = file.read_bytes().decode()
        lines = text.split("\n")
        found[file.name] = lines if re.match("sorted|revenue", file.name) else lines[:1] + sorted(lines[1:])
    return found


def differences(wanted: dict[str, list[str]], found: dict[str, list[str]]) -> Iterator[str]:
    for name in sorted(wanted.keys() | found.keys()):
        own, other = wanted.get(name, []), found.get(name, [])
        if own != other:
            yield f"{name} differs, or is in another order. {''.join(own[:1])[:100]}"
            for side, lines, others in [("Flumen", own, other), ("Spark", other, own)]:
                yield from (f"  only {side}: {line}" for line in list(Counter(lines) - Counter(others))[:8])


def compare(program: Path, package: Path, work: Path, on_spark: Runner) -> list[str]:
    """Comments in the package steer this:

    `# set:` gives parameters to both, and `# arguments:` more to the job.
    `# fails:` has words that both must fail with, and `# job fails:` words for the job alone.
    `# before:` names a package that makes the sources, and `# after:` one that writes files of what a run has left.
    """

    def said(word: str) -> list[str]:
        return re.findall(f"^# {word}: (.*)", package.read_text(), flags=re.MULTILINE)

    def run_those(word: str) -> None:
        for other in said(word):
            if (ended := flumen(program, "run", package.parent / other)).returncode:
                sys.exit(f"{package}: {ended.stderr}")

    def in_flumen() -> str | None:
        ended = flumen(program, "run", package, *arguments)
        return ended.stderr if ended.returncode else None

    arguments = [f"--set={each}" for each in shlex.split(" ".join(said("set")))]
    out, job, results = package.parent / "out", work / "job.py", []
    shutil.rmtree(out, ignore_errors=True)
    run_those("before")
    if (export := flumen(program, "export", package, "--to", "spark")).returncode:
        return [export.stderr]
    job.write_text(export.stdout)
    if words := said("job fails"):
        failure = on_spark(job, arguments) or "It did not fail."
        return [failure for each in words if each not in failure]
    runs: list[Callable[[], str | None]] = [in_flumen, lambda: on_spark(job, arguments + said("arguments"))]
    for run in runs:
        shutil.rmtree(out, ignore_errors=True)
        run_those("before")
        failure = run() or ""
        if bool(failure) != bool(said("fails")) or any(each not in failure for each in said("fails")):
            return [failure or "It did not fail."]
        run_those("after")
        results.append(written(program, out))
    if not said("fails") and not results[0]:
        return ["Nothing was written."]
    return list(differences(*results))


def connections() -> Iterator[tuple[str, str]]:
    yield "sqlite", "path = 'shop.db'"
    if port := os.environ.get("PGPORT"):
        login = f"user = '{os.environ['PGUSER']}'\npassword_env = 'PGPASSWORD'"
        yield "postgresql", f"kind = 'postgresql'\nport = {port}\ndatabase = 'postgres'\n{login}"


def packages(program: Path, work: Path) -> Iterator[Path]:
    shutil.copytree(EXAMPLES, work / "examples")
    for example in sorted((work / "examples").glob("*.flumen")):
        if "no faithful translation" not in flumen(program, "export", example, "--to", "spark").stderr:
            yield example
    shutil.copytree(HERE / "cases", work / "cases")
    for name, text in expression_packages():
        (work / "cases" / f"{name}.flumen").write_text(text)
    for case in sorted((work / "cases").glob("*.flumen")):
        case.write_text(with_targets(case.read_text()))
        yield case
    for name, connection in connections():
        for case in shutil.copytree(HERE / "database", work / name).glob("*.flumen"):
            case.write_text(with_targets(f"{case.read_text()}\n[connections.db]\n{connection}\n"))
        for own in ("load", "refused"):
            yield (work / name / f"{own}.flumen").rename(work / name / f"{name}_{own}.flumen")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("flumen", type=lambda text: Path(text).resolve())
    parser.add_argument("packages", nargs="*", type=lambda text: Path(text).resolve())
    parser.add_argument("--only", action="append", default=[])
    parser.add_argument("--submit", action="store_true", help="start each job with spark-submit")
    options, failures = parser.parse_intermixed_args(), 0
    lacking = set(options.only)
    # spark-submit finds Spark through the Python on the path.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    on_spark = submit if options.submit else run_here
    with tempfile.TemporaryDirectory() as work:
        for package in options.packages or packages(options.flumen, Path(work)):
            if not options.only or package.stem in options.only:
                start, problems = time.monotonic(), compare(options.flumen, package, Path(work), on_spark)
                print(
                    f"{package.stem}: {'differs' if problems else 'same'} ({time.monotonic() - start:.0f} s)",
                    *problems,
                    sep="\n",
                    flush=True,
                )
                failures += bool(problems)
                lacking.discard(package.stem)
    if lacking:
        sys.exit(f"There is no such case, or it cannot be exported: {', '.join(lacking)}")
    return failures


if __name__ == "__main__":
    sys.exit(main())
