"""Loading and reading PostgreSQL. It needs the server that .ci/postgres starts, which psql's variables name."""

import os
import subprocess
import time

from timing import Bench, node, row

ROWS = 1_000_000
COLUMNS = "id bigint, customer bigint, region text, amount numeric(12,2), day date, note text"


def psql(*commands: str) -> float:
    start = time.perf_counter()
    subprocess.run(["psql", "-Xq", "-vON_ERROR_STOP=1", "postgres", *(f"-c{text}" for text in commands)], check=True)
    return time.perf_counter() - start


def connection() -> str:
    return (
        f"[connections.db]\nkind = 'postgresql'\nport = {os.environ['PGPORT']}\ndatabase = 'postgres'\n"
        f"user = '{os.environ['PGUSER']}'\npassword_env = 'PGPASSWORD'\n"
    )


def fresh(key: str = "") -> None:
    psql("set client_min_messages = warning", "drop table if exists sales", f"create table sales ({COLUMNS}{key})")
    psql("checkpoint")


def loading(bench: Bench) -> None:
    """Both read the same CSV file, in the clear."""
    os.environ["PGSSLMODE"] = "disable"
    source = node("rows", "read_csv", f"path = '{bench.sales(ROWS)}'")
    copy = f"\\copy sales from '{bench.data / bench.sales(ROWS)}' csv header"
    row("1 million rows", "Flumen, s", "psql, s", "Ratio")
    for title, key in [("Into a plain table", ""), ("With a primary key", ", primary key (id)")]:
        target = node("load", "write_database", "input = 'rows'; connection = 'db'; table = 'sales'")
        package, own, theirs = bench.package("load", connection(), source, target), [], []
        for _ in range(bench.runs):
            fresh(key)
            own.append(bench.once("run", package).seconds)
            fresh(key)
            theirs.append(psql(copy))
        row(title, min(own), min(theirs), min(own) / min(theirs))
    target = node("load", "write_database", "input = 'rows'; connection = 'db'; table = 'sales'; mode = 'upsert'")
    row("Upserting them all again", bench.once("run", bench.package("load", connection(), source, target)).seconds)


def reading(bench: Bench) -> None:
    source = node("rows", "read_database", "connection = 'db'; table = 'sales'")
    target = node("file", "write_csv", "input = 'rows'; path = 'out/sales.csv'")
    row("Rows read into a CSV file", "Seconds", "MB")
    for rows in [ROWS, 10 * ROWS]:
        fresh()
        psql(f"\\copy sales from '{bench.data / bench.sales(rows)}' csv header", "vacuum sales")
        [cost] = bench.best(["run", bench.package("read", connection(), source, target)])
        row(f"{rows:,}", cost.seconds, round(cost.megabytes))


def postgresql(bench: Bench) -> None:
    loading(bench)
    reading(bench)
