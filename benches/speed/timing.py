"""Times whole processes, and makes the files that they read."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def node(name: str, kind: str, settings: str) -> str:
    """Its settings are parted by semicolons."""
    lines = settings.replace("; ", "\n")
    return f"[nodes.{name}]\nkind = '{kind}'\n{lines}\n"


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


@dataclass
class Bench:
    flumen: Path
    data: Path
    flows: Path
    runs: int
    only: str

    def package(self, name: str, *parts: str) -> Path:
        path = self.data / f"{name}.flumen"
        path.write_text("format = 1\n" + "".join(parts))
        return path

    def once(self, *arguments: object) -> Cost:
        shutil.rmtree(self.data / "out", ignore_errors=True)
        with tempfile.TemporaryFile("w+") as said:
            start = time.perf_counter()
            child = subprocess.Popen([self.flumen, *map(str, arguments)], cwd=self.data, stdout=said, stderr=said)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            if status:
                said.seek(0)
                raise SystemExit(said.read())
        return Cost(seconds, usage.ru_maxrss / 1024)

    def best(self, *commands: Sequence[object]) -> list[Cost]:
        """The commands take turns, so that a slow moment of the machine does not fall on one of them."""
        rounds = [[self.once(*command) for command in commands] for _ in range(self.runs)]
        return [min(costs) for costs in zip(*rounds, strict=True)]

    def tpch(self) -> None:
        if not (self.data / "lineitem.csv").exists():
            generator = Path(sys.executable).with_name("tpchgen-cli")
            subprocess.run([generator, "csv", "-s", "1", f"--output-dir={self.data}"], check=True)

    def sales(self, rows: int, extension: str = "csv") -> str:
        """The name of a file of made-up sales. Ten rows share a customer, and all ids and notes differ."""
        name = f"sales_{rows}.{extension}"
        columns = {
            "customer": f"id * 7919 % {max(rows // 10, 1)}",
            "region": "CHOOSE(id % 5 + 1, 'north', 'south', 'east', 'west', 'overseas')",
            "amount": "(DT_NUMERIC, 12, 2)(id * 104729 % 1000000 / 100)",
            "day": "DATEADD('day', id * 31 % 3650, (DT_DBDATE)'2015-01-01')",
            "note": "CONCAT('Order ', MD5(CONCAT(id)), ' for shop ', id % 97)",
        }
        derived = ", ".join(f'{{ name = "{column}", expression = "{text}" }}' for column, text in columns.items())
        writer = {"xlsx": "excel", "jsonl": "json", "csv.gz": "csv"}.get(extension, extension)
        if not (self.data / name).exists():
            parts = [
                node("ids", "number_range", f"from = 1; to = {rows}; name = 'id'"),
                node("rows", "derived_column", f"input = 'ids'; columns = [{derived}]"),
                node("file", f"write_{writer}", f"input = 'rows'; path = '{name}'"),
            ]
            self.once("run", self.package("make", *parts))
        return name
