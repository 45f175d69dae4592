"""Runs the parts of a Python node. `src/nodes/code/scripting/exchange.rs` describes the lines that it exchanges."""

from __future__ import annotations

import datetime
import decimal
import io
import json
import numbers
import os
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from types import CodeType, FrameType, ModuleType
from typing import Any, NoReturn

SCRIPT = "<script>"
FLUSH_SECONDS = 0.1


class Halt(BaseException):
    """Ends a part. The script's `except Exception` does not catch it."""


class ExpressionError(ValueError):
    """An expression has failed."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n").replace("\r", "\\r")


def unescaped(field: str) -> str:
    parts = field.split("\\\\")
    return "\\".join(part.replace("\\t", "\t").replace("\\n", "\n").replace("\\r", "\r") for part in parts)


DECODERS: dict[str, Callable[[str], object]] = {
    "b": lambda text: text == "true",
    "i": int,
    "d": decimal.Decimal,
    "f": float,
    "t": str,
    "x": bytes.fromhex,
    "D": datetime.date.fromisoformat,
    "T": datetime.time.fromisoformat,
    "S": datetime.datetime.fromisoformat,
    "Z": datetime.datetime.fromisoformat,
    "j": lambda text: json.loads(text, parse_float=decimal.Decimal),
}


def decoded(field: str) -> object:
    return DECODERS[field[0]](field[1:]) if field else None


def as_json(value: object) -> str:
    """Unlike `json.dumps`, it writes decimals with all their digits."""
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{as_json(str(name))}:{as_json(own)}" for name, own in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(as_json, value)) + "]"
    field = encoded(value)
    if field[:1] in ("d", "f") and not decimal.Decimal(field[1:]).is_finite():
        raise ValueError(f"JSON cannot hold {value}")
    if field[:1] in ("", "b", "i", "d", "f", "j"):
        return field[1:] or "null"
    return json.dumps(field[1:], ensure_ascii=False)


def encoded(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return "t" + value
    if isinstance(value, bool):
        return "btrue" if value else "bfalse"
    if isinstance(value, decimal.Decimal):
        return f"d{value}"
    if isinstance(value, float):
        return f"f{float(value)!r}"
    if isinstance(value, (int, numbers.Integral)):
        return f"i{int(value)}"
    if isinstance(value, datetime.time) and value.tzinfo:
        raise ValueError("a time without a date cannot have a time zone")
    if isinstance(value, (datetime.date, datetime.time)):
        return "S" + value.isoformat()
    if isinstance(value, (bytes, bytearray, memoryview)):
        return "x" + value.hex()
    if isinstance(value, (Mapping, list, tuple)):
        return "j" + as_json(value)
    # Those of NumPy.
    if hasattr(value, "tolist") and type(plain := value.tolist()) is not type(value):
        return encoded(plain)
    raise TypeError(f"a column cannot hold a value of the type {type(value).__name__}")


def script_line() -> str:
    frame: FrameType | None = sys._getframe(2)
    while frame and frame.f_code.co_filename != SCRIPT:
        frame = frame.f_back
    return str(frame.f_lineno) if frame else "0"


class Row(dict[str, object]):
    """An input row. It remembers which line has set each column."""

    __slots__ = ("lines",)
    lines: dict[str, str]

    def __setitem__(self, column: str, value: object) -> None:
        # A copy of a row is filled before it has its lines.
        self.lines = {**getattr(self, "lines", {}), column: script_line()}
        super().__setitem__(column, value)


class Printer(io.RawIOBase):
    """Makes messages of what is printed."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self.log = log

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        self.log(bytes(data).decode(errors="replace"))
        return len(data)


class Exchange:
    def __init__(self) -> None:
        # What the script or its libraries read and write there must not be these lines.
        self.input, self.output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", 1 << 16)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.printed = io.TextIOWrapper(io.BufferedWriter(Printer(self.log)), "utf-8", "replace", line_buffering=True)
        self.flushed = time.monotonic()
        self.columns: list[str] = []
        self.is_passive = False
        self.sources: dict[str, str] = {}
        self.parts: dict[str, CodeType] = {}
        # The current row, its fields and its values as they came, and where it goes.
        self.row: Row | None = None
        self.given: dict[str, tuple[str, object]] = {}
        self.destination = ("", "0")
        calls = ["emit", "send_to", "reject", "fail", "log", "warn", "write_line", "set_parameter", "evaluate"]
        # A pickle finds the script's classes only if it is the main module.
        self.wrapper, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        self.names = vars(sys.modules["__main__"])
        self.names.update({name: getattr(self, name) for name in calls})
        self.names.update(parameters={}, Decimal=decimal.Decimal, ExpressionError=ExpressionError)

    def hear(self) -> list[str]:
        line = self.input.readline().decode()
        fields = line[:-1].split("\t")
        return [unescaped(field) for field in fields] if "\\" in line else fields

    def say(self, *fields: str) -> None:
        self.output.write(("\x01" + "\t".join(map(escaped, fields)) + "\n").encode())

    def flush(self) -> None:
        self.output.flush()
        self.flushed = time.monotonic()

    def tell(self, *fields: object) -> None:
        """For messages, which must arrive whatever they hold and whatever happens next."""
        self.say(*(str(field).encode(errors="replace").decode() for field in fields))
        self.flush()

    def log(self, text: object) -> None:
        self.tell("log", text)

    def warn(self, text: object) -> None:
        self.tell("warn", text)

    def reject(self, reason: object) -> NoReturn:
        raise Halt("reject", reason)

    def fail(self, reason: object) -> NoReturn:
        raise Halt("fail", reason)

    def send_to(self, output: str) -> None:
        if not self.is_passive:
            self.fail("only emitted rows go on here, so use emit")
        self.destination = (output, script_line())

    def write_line(self, text: object) -> None:
        self.say("line", script_line(), encoded(text)[1:])

    def set_parameter(self, name: str, value: object) -> None:
        self.say("set", script_line(), name, encoded(value))

    def evaluate(self, expression: str, values: Mapping[str, object] | None = None) -> object:
        self.say("evaluate", expression, *(x for name, own in (values or {}).items() for x in (name, encoded(own))))
        self.flush()
        sort, *answer = self.hear()
        if sort == "fault":
            raise ExpressionError(*answer)
        return decoded(answer[0])

    def emit(self, first: object, second: object = None) -> None:
        output, row = (first, second) if isinstance(first, str) else ("", first)
        self.pass_on(output, row, script_line())

    def pass_on(self, output: str, row: object, line: str) -> None:
        if not isinstance(row, Mapping):
            raise TypeError('emit takes row, or a dict such as {"name": "Ana"}')
        is_current = row.keys() >= self.given.keys() and row is self.row
        lines = row.lines if isinstance(row, Row) else {}
        fields = ["emit", output, "current" if is_current else "kept" if isinstance(row, Row) else "made", line]
        for column, value in row.items():
            if is_current and column in self.given:
                field, old = self.given[column]
                if value is old and (field[:1] != "j" or value == decoded(field)):
                    continue
            fields += (str(column), encoded(value), lines.get(column, line))
        self.say(*fields)

    def run(self, part: str) -> None:
        try:
            self.parts = self.parts or {name: compile(code, SCRIPT, "exec") for name, code in self.sources.items()}
            self.destination = ("", "0")
            exec(self.parts[part], self.names)  # noqa: S102
            if part == "row" and self.is_passive:
                self.pass_on(self.destination[0], self.names["row"], self.destination[1])
            if part == "finish":
                self.printed.flush()
            self.say("end")
        except (Exception, Halt, SystemExit) as error:  # noqa: BLE001
            self.report(error)

    def report(self, error: BaseException) -> None:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [0, *(line for frame, line in frames if frame.f_code.co_filename == SCRIPT)]
        sort, reason = "error", f"{type(error).__name__}: {error}"
        if isinstance(error, Halt):
            sort, reason = error.args
        elif isinstance(error, ExpressionError):
            sort, reason = error.code, str(error)
        elif isinstance(error, (SystemExit, MemoryError)):
            sort = "fail"
        elif isinstance(error, SyntaxError) and error.filename == SCRIPT:
            reason = f"{type(error).__name__}: {error.msg}"
            lines.append(error.lineno or 0)
        self.printed.flush()
        self.tell("error", sort, lines[-1], reason)

    def run_rows(self, count: int) -> None:
        for fields in [self.hear() for _ in range(count)]:
            fields += [""] * (len(self.columns) - len(fields))
            values = [decoded(field) for field in fields]
            self.given = dict(zip(self.columns, zip(fields, values)))
            self.names["row"] = self.row = Row(zip(self.columns, values))
            self.row.lines = {}
            self.run("row")
            if time.monotonic() - self.flushed > FLUSH_SECONDS:
                self.flush()
        self.row = None

    def serve(self) -> None:
        sys.stdout = self.printed
        while (fields := self.hear()) != [""]:
            command, *rest = fields
            if command == "setup":
                self.is_passive, self.names["is_preview"], self.columns = rest[0] == "true", rest[1] == "true", rest[2:]
            elif command == "parameter":
                self.names["parameters"][rest[0]] = decoded(rest[1])
            elif command == "code":
                self.sources[rest[0]] = "\n" * int(rest[1]) + rest[2]
            elif command == "rows":
                self.run_rows(int(rest[0]))
            else:
                self.run(command)
            self.flush()
        sys.stdout = sys.stderr
        # Files that the script has left open are closed now.
        self.names.clear()


if __name__ == "__main__":
    # Room for the product of any two of Flumen's decimals.
    decimal.getcontext().prec = 76
    sys.path.append(os.getcwd())
    Exchange().serve()
