"""Text to any type, in the three ways that Flumen has: as a cast, as a Data Conversion, and as a field of a file."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from moments import Moment, any_moment, fitted_moment, formatted_moment, moment, to_moment
from values import (
    CANNOT_CONVERT,
    OVERFLOW,
    Fault,
    amount,
    exact_range,
    is_text,
    is_whole,
    plain_number,
    quoted,
    sizes,
    to_boolean,
    to_number,
    to_text,
)


def is_number(kind: str) -> bool:
    return kind == "float" or exact_range(kind) is not None


def is_moment(kind: str) -> bool:
    return kind.startswith(("date", "time", "DT_DBTIMESTAMP"))


def cast_text(text: str, kind: str, surplus: str = "refuse", date_order: str | None = None, was: str = "text") -> str:
    """Surplus places are refused, rounded ("round"), or treated as in SSIS. `was` is what the text was made of."""
    shown = quoted(text) if was == "text" else text
    if is_text(kind):
        whole_digits = len(text) if "e" in text else len(text.partition(".")[0])
        if was == "number" and "TEXT" not in kind and any(whole_digits > most for most in sizes(kind)[:1]):
            raise Fault(OVERFLOW, f"{text} is out of range for {kind}")
        return to_text(text, kind)
    if is_number(kind):
        return to_number(text, kind, surplus, shown)
    if is_moment(kind):
        return to_moment(text, kind, surplus, date_order, shown)
    if kind == "boolean":
        return to_boolean(text, surplus, shown)
    raise Fault(CANNOT_CONVERT, f"{shown} is not empty")


def written_moment(text: str, date_order: str | None, pattern: str | None, written: str) -> Moment:
    return formatted_moment(text, pattern, written) if pattern else any_moment(text, date_order)


def convert_text(
    text: str,
    kind: str,
    surplus: str,
    date_order: str | None = None,
    decimal_mark: str | None = None,
    pattern: str | None = None,
    written: str = "",
) -> str:
    """Reads numbers and dates as people write them."""
    if is_moment(kind):
        read = written_moment(text, date_order, pattern, written)
        if read.day is None and kind != "time" and surplus != "ssis":
            raise Fault(CANNOT_CONVERT, f"{quoted(text)} is not a date")
        return fitted_moment(read, kind, surplus, quoted(text))
    if is_number(kind):
        text = amount(text, decimal_mark, is_whole(kind))
    elif kind == "boolean":
        words = dict.fromkeys(["yes", "y", "t", "on"], "true") | dict.fromkeys(["no", "n", "f", "off"], "false")
        text = words.get(text.strip(" \t").lower(), text)
    return cast_text(text, kind, surplus)


def read_date(
    text: str, kind: str, surplus: str, date_order: str | None = None, pattern: str | None = None, written: str = ""
) -> str:
    """TO_DATE and DATEVALUE."""
    read = written_moment(text, date_order, pattern, written)
    if kind == "date" and read.day is None:
        raise Fault(CANNOT_CONVERT, f"{quoted(text)} has no date")
    return fitted_moment(replace(read, minutes_east=0) if kind == "date" else read, kind, surplus, quoted(text))


def read_field(text: str, kind: str, date_order: str | None, decimal_mark: str | None) -> str | None:
    is_missing = text.strip(" \t").upper() in ("", "NA", "N/A", "NULL", "#N/A")
    if (is_missing and (is_number(kind) or is_moment(kind))) or (kind == "boolean" and not text):
        return None
    if is_number(kind) and re.search("[0-9]", text):
        try:
            text = amount(text, decimal_mark)
        except Fault:
            if "," in text or plain_number(text) is not None:
                raise
    elif is_moment(kind) and kind != "time" and not moment(text, date_order):
        try:
            text = fitted_moment(any_moment(text, date_order), "datetime", "refuse", text)
        except Fault:
            pass
    return cast_text(text, kind, "refuse", date_order)


def with_faults(convert: Callable[..., str]) -> Callable[..., tuple[str | None, int | None, str | None]]:
    """For SQL, which gets a value, a code and a message."""

    def attempt(text: str | None, *settings: Any, **named: Any) -> tuple[str | None, int | None, str | None]:
        try:
            return None if text is None else convert(text, *settings, **named), None, None
        except Fault as fault:
            return fault.kept, fault.code, fault.message

    return attempt
