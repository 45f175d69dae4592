"""Fuzzy Lookup: how often it is right on public tasks, and how fast beside scoring every pair."""

import csv
import time
from pathlib import Path

from rapidfuzz import fuzz, process

from made_up_names import both_sides
from timing import Bench, node, row

ROWS = 100_000
SLICE = 3_000


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write(path: Path, names: list[str]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "title"), *enumerate(names)])
    return path


def lookup(bench: Bench, typed: Path, reference: Path, settings: str = "") -> Path:
    wanted = "on = ['title']; columns = [{ column = 'id', name = 'found' }]"
    return bench.package(
        "names",
        node("typed", "read_csv", f"path = '{typed}'"),
        node("known", "read_csv", f"path = '{reference}'"),
        node("matched", "fuzzy_lookup", f"input = 'typed'; reference = 'known'; {wanted}; {settings}"),
        node("file", "write_csv", "input = 'matched'; path = 'out/matched.csv'"),
    )


def matches(bench: Bench, package: Path) -> list[dict[str, str]]:
    bench.once("run", package)
    return read(bench.data / "out/matched.csv")


def average_precision(scored: list[tuple[float, bool]], answers: int) -> float:
    ranked = [is_right for _, is_right in sorted(scored, key=lambda own: -own[0])]
    places = [place for place, is_right in enumerate(ranked, 1) if is_right]
    return sum(count / place for count, place in enumerate(places, 1)) / answers


def accuracy(bench: Bench) -> None:
    row("Task", "Top-1", "AP by _Similarity", "AP by _Confidence")
    results = []
    for task in sorted(path.parent for path in (bench.flows.parent / "names").glob("*/gt.csv")):
        answers = {own["id_r"]: own["id_l"] for own in read(task / "gt.csv")}
        found = matches(bench, lookup(bench, task / "right.csv", task / "left.csv"))
        right = [answers.get(own["id"]) == own["found"] for own in found]
        scores = [[float(own[name]) for own in found] for name in ["_Similarity", "_Confidence"]]
        precisions = [average_precision(list(zip(own, right, strict=True)), len(answers)) for own in scores]
        results.append([sum(right) / len(answers), *precisions])
        row(task.name, *(f"{figure:.3f}" for figure in results[-1]))
    row("Mean", *(f"{sum(figures) / len(figures):.3f}" for figures in zip(*results, strict=True)))


def every_pair_seconds(typed: list[str], reference: list[str]) -> float:
    """With the fastest of its scorers, and on all cores."""
    start = time.perf_counter()
    process.cdist(typed[:SLICE], reference, scorer=fuzz.ratio, workers=-1)
    return (time.perf_counter() - start) * len(typed) / SLICE


def speed(bench: Bench) -> None:
    row("Names on each side", "Seconds", "Best matches found", "With a stored index, s", "cdist, s")
    for rows in [ROWS, 10 * ROWS]:
        reference, typed = both_sides(rows)
        known, asked = write(bench.data / "known.csv", reference), write(bench.data / "typed.csv", typed)
        [cost] = bench.best(["run", lookup(bench, asked, known)])
        found = read(bench.data / "out/matched.csv")
        (bench.data / "names.index").unlink(missing_ok=True)
        bench.once("run", stored := lookup(bench, asked, known, "index_file = 'names.index'"))
        again = bench.once("run", stored)
        some = write(bench.data / "some.csv", typed[: SLICE * ROWS // rows])
        best = matches(bench, lookup(bench, some, known, "exhaustive = true"))
        same = sum(own["_Similarity"] == other["_Similarity"] for own, other in zip(best, found, strict=False))
        theirs = min(every_pair_seconds(typed, reference) for _ in range(bench.runs)) if rows == ROWS else ""
        row(f"{rows:,}", cost.seconds, f"{same} of {len(best)}", again.seconds, theirs)


def names(bench: Bench) -> None:
    accuracy(bench)
    speed(bench)
