"""The four flows on TPC-H files: beside Polars and DuckDB, with guessed types, and with bad rows."""

import re
import subprocess
import sys

from timing import Bench, row

FLOWS = ["split", "star", "clean", "sort"]


def flow(bench: Bench, name: str) -> str:
    return (bench.flows / f"{name}.flumen").read_text().replace("format = 1\n", "")


def peers(bench: Bench) -> None:
    command = [sys.executable, bench.flows / "compare.py", bench.data, "--flumen", bench.flumen, f"--runs={bench.runs}"]
    finished = subprocess.run(list(map(str, command)), stderr=subprocess.PIPE, text=True, check=False)
    if finished.returncode:
        raise SystemExit(finished.stderr)


def guessing(bench: Bench) -> None:
    bench.tpch()
    row("Flow", "Pinned, s", "Guessed, s", "Ratio")
    for name in FLOWS:
        text = flow(bench, name)
        packages = bench.package("pinned", text), bench.package("guessed", re.sub(r"\[.*\.types\]\n(.+\n)+", "", text))
        pinned, guessed = bench.best(*(["run", package] for package in packages))
        row(name, pinned.seconds, guessed.seconds, guessed.seconds / pinned.seconds)


def spoil(bench: Bench, name: str, old: str, new: str) -> None:
    """Copies the orders, and changes every hundredth row."""
    if not (bench.data / name).exists():
        with (bench.data / "orders.csv").open() as lines, (bench.data / name).open("w") as copy:
            copy.writelines(line.replace(old, new, 1) if at % 100 == 99 else line for at, line in enumerate(lines))


def errors(bench: Bench) -> None:
    """A run that fails ends at its first bad row, so the one to compare with is that on a file without any."""
    bench.tpch()
    text = flow(bench, "clean").replace("o_custkey % 100", "o_custkey + 1")
    failing = re.sub(r"\[nodes\.bad.*\]\n(.+\n)+", "", text).replace('on_error = "redirect"\n', "")
    at_source = failing.replace('"orders.csv"', '"orders.csv"\non_error = "redirect"')
    at_source += "\n[nodes.bad]\nkind = 'write_csv'\ninput = 'orders.errors'\npath = 'out/bad.csv'\n"
    cases = [
        ("A value that an expression cannot cast", text, "Clerk#0", "Clerk#x"),
        ("A value that does not fit its pinned type", at_source, ",19", ",x9"),
        ("A field too many", at_source, "\n", ",more\n"),
    ]
    row("1 row in 100 has", "Failing, s", "Redirecting, s", "Ratio")
    for number, (title, package, old, new) in enumerate(cases):
        spoil(bench, f"orders_{number}.csv", old, new)
        redirecting = bench.package("redirecting", package.replace("orders.csv", f"orders_{number}.csv"))
        sound, spoilt = bench.best(["run", bench.package("failing", failing)], ["run", redirecting])
        row(title, sound.seconds, spoilt.seconds, spoilt.seconds / sound.seconds)
