"""Runs packages in Flumen, and their exported jobs on Spark with two executors, and compares what they write.

    compare.py FLUMEN [--only NAME]... [PACKAGE]...

With no package, it takes the examples that can be exported, the cases beside this file, and `expressions.txt`.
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
from collections.abc import Iterator
from pathlib import Path

from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "examples"
CLUSTER = "local-cluster[2,1,1024]"
# Debian's JDBC drivers.
JARS = "/usr/share/java/postgresql.jar,/usr/share/java/xerial-sqlite-jdbc.jar"
EXPRESSIONS_IN_A_NODE = 20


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
                f"{{ name = {json.dumps(each)}, expression = {json.dumps(form.format(at, each))} }}" for at, each in own.items()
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


def run_job(job: Path, arguments: list[str]) -> str | None:
    """In this process, which saves starting a cluster for each. Gives the message of a job that fails."""
    sys.argv = [str(job), *arguments]
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            runpy.run_path(str(job), run_name="__main__")
    except SystemExit as stop:
        return str(stop.code)
    except (PySparkException, Py4JError) as error:
        return str(error)[:2000]
    finally:
        SparkSession.builder.getOrCreate().catalog.clearCache()
    return None


def written(program: Path, folder: Path) -> dict[str, list[str]]:
    """The lines of each file. They are sorted, unless the name of the file says that they are."""
    found = {}
    for file in folder.rglob("*"):
        if file.suffix == ".parquet":
            # Only Flumen's own files say which decimals are shown without their last zeros.
            shown = flumen(program, "preview", file, "--all", "--format", "csv").stdout
            text = re.sub(r"(?m)\.0+(?=,|$)|(\.[0-9]*[1-9])0+(?=,|$)", r"\1", shown)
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


def compare(program: Path, package: Path, work: Path) -> list[str]:
    """`# set:` gives parameters to both. `# fails:` has words that both must fail with, and then write nothing.

    `# before:` names a package that makes its sources.
    """
    text, out = package.read_text(), package.parent / "out"
    settings = shlex.split(" ".join(re.findall("^# set: (.*)", text, flags=re.MULTILINE)))
    arguments, words = [f"--set={each}" for each in settings], re.findall("^# fails: (.*)", text, flags=re.MULTILINE)
    for earlier in re.findall("^# before: (.*)", text, flags=re.MULTILINE):
        flumen(program, "run", package.parent / earlier).check_returncode()
    if (export := flumen(program, "export", package, "--to", "spark")).returncode:
        return [export.stderr]
    (job := work / f"{package.stem}.py").write_text(export.stdout)
    results = []
    for run in [lambda: (own := flumen(program, "run", package, *arguments)).returncode and own.stderr, lambda: run_job(job, arguments)]:
        shutil.rmtree(out, ignore_errors=True)
        failure = str(run() or "")
        if bool(failure) != bool(words) or any(each not in failure for each in words):
            return [failure or "It did not fail."]
        results.append(written(program, out))
    if not words and not results[0]:
        return ["Nothing was written."]
    return list(differences(*results))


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


def start_cluster() -> SparkSession:
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {"spark.jars": JARS, "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    spark = SparkSession.builder.master(CLUSTER).config(map={**settings, "spark.sql.shuffle.partitions": "3"}).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    return spark


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("flumen", type=lambda text: Path(text).resolve())
    parser.add_argument("packages", nargs="*", type=lambda text: Path(text).resolve())
    parser.add_argument("--only", action="append", default=[])
    options, failures = parser.parse_args(), 0
    start_cluster()
    with tempfile.TemporaryDirectory() as work:
        for package in options.packages or packages(options.flumen, Path(work)):
            if not options.only or package.stem in options.only:
                start, problems = time.monotonic(), compare(options.flumen, package, Path(work))
                print(f"{package.stem}: {'differs' if problems else 'same'} ({time.monotonic() - start:.0f} s)", *problems, sep="\n", flush=True)
                failures += bool(problems)
    return failures


if __name__ == "__main__":
    sys.exit(main())
