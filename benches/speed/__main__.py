"""Prints the tables of docs/speed.md. Start it with benches/run."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import databases
import flows
import kinds
import names
import scale
from timing import Bench

PARTS: dict[str, Callable[[Bench], None]] = {
    "peers": flows.peers,
    "guessing": flows.guessing,
    "errors": flows.errors,
    "memory": scale.memory,
    "spilling": scale.spilling,
    "stopping": scale.stopping,
    "preview": scale.preview,
    "nodes": scale.nodes,
    "kinds": kinds.each_kind,
    "postgresql": databases.postgresql,
    # Last, because a child process starts with this one's peak memory, and this part holds many names.
    "names": names.names,
}


def absolute(text: str) -> Path:
    return Path(text).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--flumen", type=absolute, required=True)
    parser.add_argument("--data", type=absolute, required=True, help="a folder with 15 GB of room")
    parser.add_argument("--flows", type=absolute, default="../shared/bench", help="the four flows and their peers")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", help="only the kinds whose names match this pattern")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    options.data.mkdir(parents=True, exist_ok=True)
    os.environ["FLUMEN_HOME"] = str(options.data / "home")
    bench = Bench(options.flumen, options.data, options.flows, options.runs, options.only)
    for part in options.parts or PARTS:
        print(f"\n## {part}", flush=True)
        PARTS[part](bench)


main()
