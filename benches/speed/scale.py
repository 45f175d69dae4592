"""How memory and time grow with the size of files and of packages."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

from timing import Bench, node, row

BUDGET = "128MB"


def source(name: str, path: str) -> str:
    return node(name, "read_csv", f"path = '{path}'")


def target(port: str) -> str:
    return node(f"to_{port.replace('.', '_')}", "write_csv", f"input = '{port}'; path = 'out/{port}.csv'")


def in_one_group(bench: Bench, rows: int) -> str:
    path = f"group_{rows}.parquet"
    script = f"import polars; polars.read_parquet('{bench.sales(rows, 'parquet')}')"
    script += f".rechunk().write_parquet('{path}', row_group_size={rows})"
    subprocess.run([sys.executable, "-c", script], cwd=bench.data, check=True)
    return node("sales", "read_parquet", f"path = '{path}'")


def memory(bench: Bench) -> None:
    def text(rows: int) -> str:
        return source("sales", bench.sales(rows))

    def writer(kind: str, settings: str) -> str:
        return node("out", kind, f"input = 'taxed'; {settings}")

    columns = "{ name = 'tax', expression = 'amount * 0.19' }, { name = 'part', expression = 'id % 100' }"
    taxed = node("taxed", "derived_column", f"input = 'sales'; columns = [{columns}]")
    split = (
        node("large", "filter", "input = 'taxed'; condition = 'amount > 5000'")
        + node("packed", "write_parquet", "input = 'large.rejected'; path = 'out/small.parquet'")
        + target("large")
        + target("taxed")
    )
    files = writer("write_parquet", "path = 'out/{}.parquet'; split_by = 'part'")
    sheets = writer("write_excel", "path = 'out/all.xlsx'; sheet_by = 'part'")
    flows: dict[str, tuple[Callable[[int], str], str, int]] = {
        "CSV, a split and three targets": (text, split, 1_000_000),
        "The same from one Parquet row group": (partial(in_one_group, bench), split, 1_000_000),
        "CSV to 100 Parquet files": (text, files, 1_000_000),
        "CSV to 100 sheets": (text, sheets, 200_000),
    }
    row("Flow", "Rows", "MB", "For ten times the rows, MB", "Ratio")
    for name, (start, end, rows) in flows.items():
        packages = [bench.package(f"rows_{size}", start(size), taxed, end) for size in [rows, 10 * rows]]
        few, many = bench.best(*(["run", package] for package in packages))
        row(name, f"{rows:,}", round(few.megabytes), round(many.megabytes), many.megabytes / few.megabytes)


def spilling(bench: Bench) -> None:
    path = bench.sales(10_000_000)
    total = "columns = [{ operation = 'sum', column = 'amount' }]"
    steps = {
        "sort": node("step", "sort", "input = 'sales'; by = ['day', 'amount']"),
        "distinct": node("step", "distinct", "input = 'sales'; columns = ['note']"),
        "aggregate": node("step", "aggregate", f"input = 'sales'; group_by = ['note']; {total}"),
        "join": source("others", path) + node("step", "join", "left = 'sales'; right = 'others'; on = ['id']"),
    }
    print(f"The input has {(bench.data / path).stat().st_size >> 20} MB.")
    row("Kind", "In memory, s", "MB", f"With {BUDGET}, s", "MB")
    for kind, step in steps.items():
        package = bench.package("spilling", source("sales", path), step, target("step"))
        roomy, tight = (bench.once("run", package, f"--memory={budget}") for budget in ["16GB", BUDGET])
        row(kind, roomy.seconds, round(roomy.megabytes), tight.seconds, round(tight.megabytes))


def stopping(bench: Bench) -> None:
    """Interrupts a sort while it guesses types, reads, spills, merges and writes."""
    step = node("step", "sort", "input = 'sales'; by = ['note']")
    package = bench.package("stopping", source("sales", bench.sales(10_000_000)), step, target("step"))
    whole, delays = bench.once("run", package).seconds, []
    for share in [0.03, 0.2, 0.4, 0.6, 0.75]:
        child = subprocess.Popen([bench.flumen, "run", package], stderr=subprocess.PIPE)
        time.sleep(share * whole)
        start = time.perf_counter()
        child.send_signal(signal.SIGINT)
        said, answered = child.stderr and child.stderr.readline(), time.perf_counter()
        if child.wait() == 1 and said:
            delays.append((answered - start, time.perf_counter() - start))
    row("Stops", "Longest until it has cleared up and says so, s", "Until the process has ended, s")
    row(len(delays), *map(max, zip(*delays, strict=True)))


def preview(bench: Bench) -> None:
    """The large files repeat the rows of a small one."""
    row("Format", "2 MB, s", "2 GB, s", "Ratio")
    for extension, rows in {"csv": 24_000, "csv.gz": 24_000, "jsonl": 13_500}.items():
        small, large = bench.data / bench.sales(rows, extension), bench.data / f"large.{extension}"
        whole = small.read_bytes()
        body = whole.partition(b"\n")[2] if extension == "csv" else whole
        with large.open("wb") as file:
            file.writelines([whole] + [body] * ((2 << 30) // len(body)))
        quick, slow = bench.best(["preview", small], ["preview", large])
        large.unlink()
        row(extension, f"{quick.seconds:.3f}", f"{slow.seconds:.3f}", slow.seconds / quick.seconds)


def add_one(name: str, port: str) -> str:
    return node(name, "derived_column", f"input = '{port}'; columns = [{{ name = 'a', expression = 'a + 1' }}]")


def chain(last: str, name: str) -> str:
    return add_one(name, last)


def widening(last: str, name: str) -> str:
    return add_one(name, last).replace("name = 'a'", f"name = '{name}'")


def unions(last: str, name: str) -> str:
    fork = node(f"{name}_fork", "filter", f"input = '{last}'; condition = 'a % 2 = 0'")
    union = node(name, "union_all", f"inputs = ['{name}_even', '{name}_odd']")
    return fork + add_one(f"{name}_even", f"{name}_fork") + add_one(f"{name}_odd", f"{name}_fork.rejected") + union


def joins(last: str, name: str) -> str:
    keys = node(f"{name}_keys", "select", f"input = '{last}'; keep = ['id']")
    return keys + node(name, "join", f"left = '{last}'; right = '{name}_keys'; on = ['id']")


def targets(last: str, name: str) -> str:
    return add_one(name, last) + target(last)


def files(last: str, name: str) -> str:
    return target(last) + source(name, f"out/{last}.csv") + f"after = ['to_{last}']\n"


def nodes(bench: Bench) -> None:
    (bench.data / "small.csv").write_text("id,a\n" + "".join(f"{at},{at}\n" for at in range(1000)))

    def package(step: Callable[[str, str], str], size: int) -> str:
        count = size // step("", "").count("[nodes.")
        steps = [step(f"n{at}", f"n{at + 1}") for at in range(count)]
        return str(bench.package(f"nodes_{size}", source("n0", "small.csv"), *steps, target(f"n{count}")))

    row("Shape", "Check 500, s", "Check 2,000, s", "Run 500, s", "Run 2,000, s")
    for step in [chain, unions, joins, targets, files, widening]:
        packages = [package(step, size) for size in [500, 2000]]
        costs = bench.best(*([command, path] for command in ["check", "run"] for path in packages))
        row(step.__name__, *(cost.seconds for cost in costs))
