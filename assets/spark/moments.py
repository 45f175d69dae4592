"""Dates and times, read as Flumen reads them."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from values import CANNOT_CONVERT, OVERFLOW, TRUNCATED, Fault, quoted, sizes

MOMENT = re.compile(
    r"(?:(\d{1,4})([-/.])(\d\d?)\2(\d{1,4})(?:$|[ T](?!$)))?"
    r"(?:(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.:](\d+))?)? *(?:([APap])[Mm])? *"
    r"(Z|([+-]) *(\d\d|\d(?!\d))(?::?([0-5]\d))?)?)?",
    re.ASCII,
)
MONTHS = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
UNMISTAKABLE = [
    "%Y%m%d",
    "%Y%m%d%H%M%S",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d/%b/%Y",
    "%d. %b %Y",
    "%d%b%Y",
    "%d %b, %Y",
    "%b %d, %Y",
    "%b %d %Y",
    "%b. %d, %Y",
    "%Y-%b-%d",
    "%d-%b-%y",
    "%a, %d %b %Y",
    "%a %d %b %Y",
    "%a, %b %d, %Y",
]


@dataclass(frozen=True)
class Moment:
    day: date | None
    time: timedelta = timedelta()
    minutes_east: int = 0
    # It had digits finer than a microsecond.
    is_finer: bool = False


def valid_date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None


def starts_with_year(text: str) -> bool:
    return bool(re.match("[ \t]*[0-9]{4}", text))


def moment(text: str, order: str | None) -> Moment | None:
    """One in numbers. With no order the month comes first, but a date that has two readings is not read."""
    if order is None:
        read = moment(text, "mdy")
        return read if moment(text, "dmy") in (None, read) else None
    found = MOMENT.fullmatch(text.strip(" \t"))
    if not found or not found[0]:
        return None
    first, _, second, third, hours, minutes, seconds, fraction, half, zone, sign, *east = found.groups("")
    year, month, day = (first, second, third) if len(first) == 4 else (third, first, second)
    if order == "dmy" and len(first) != 4:
        month, day = day, month
    known = valid_date(int(year), int(month), int(day)) if len(year) == 4 and len(month + day) <= 4 else None
    hour, offset = int(hours or 0), int(east[0] or 0) * 60 + int(east[1] or 0)
    if (
        (first and not known)
        or (zone and not known)
        or offset > 840
        or hour not in (range(1, 13) if half else range(24))
    ):
        return None
    hour = hour % 12 + 12 * (half in "Pp") if half else hour
    time = timedelta(0, hour * 3600 + int(minutes or 0) * 60 + int(seconds or 0), int(fraction[:6].ljust(6, "0")))
    return Moment(known, time, -offset if sign == "-" else offset, bool(fraction[6:].strip("0")))


def near_year(two_digits: int) -> int:
    return two_digits + (2000 if two_digits < 50 else 1900)


def scanned(text: str, pattern: str) -> dict[str, int] | None:
    """The value of each part of a pattern such as %d.%m.%Y."""
    pieces, parts = re.findall("%.|.", pattern), {}
    are_numbers = [len(piece) == 2 and piece[1] not in "abB" for piece in pieces] + [False]
    for at, piece in enumerate(pieces):
        names = {"%a": WEEKDAYS, "%b": MONTHS, "%B": MONTHS}.get(piece, [])
        is_packed = are_numbers[at - 1] or are_numbers[at + 1]
        if names:
            form = "(?i)" + "|".join(name[:most] for most in (9, 4, 3) for name in names)
        elif are_numbers[at]:
            form = "[0-9]{4}" if piece == "%Y" else "[0-9]{2}" if is_packed or piece == "%y" else "[0-9]{1,2}"
        else:
            form = " +" if piece == " " else re.escape(piece)
        if not (found := re.match(form, text)):
            return None
        text = text[found.end() :]
        if names:
            parts["a" if piece == "%a" else "m"] = [name[:3] for name in names].index(found[0][:3].title()) + 1
        elif are_numbers[at]:
            parts[piece[1].replace("y", "Y")] = near_year(int(found[0])) if piece == "%y" else int(found[0])
    return None if text else parts


def assembled(parts: dict[str, int] | None) -> Moment | None:
    day = valid_date(parts["Y"], parts.get("m", 1), parts.get("d", 1)) if parts else None
    if not parts or not day or parts.get("a") not in (None, day.isoweekday()):
        return None
    hours, minutes, seconds = (parts.get(unit, 0) for unit in "HMS")
    return (
        Moment(day, timedelta(0, hours * 3600 + minutes * 60 + seconds))
        if hours < 24 and minutes < 60 > seconds
        else None
    )


def formatted_moment(text: str, pattern: str, written: str) -> Moment:
    parts = scanned(text.strip(" \t"), pattern)
    if read := assembled(parts):
        return read
    problem = "is not a valid date or time in" if parts else "does not have"
    raise Fault(CANNOT_CONVERT, f"{quoted(text)} {problem} the format {quoted(written)}")


def loose_moment(text: str, order: str | None) -> Moment | None:
    """One with the name of its month, or with a year of two digits."""
    day, time = re.sub("([0-9])(?:st|nd|rd|th)", r"\1", text.strip(" \t"), count=1), ""
    if ":" in day:
        if not (halves := re.fullmatch("([^:]*)[ T](.*:.*)", day)):
            return None
        day, time = halves[1], halves[2]
    day = day.rstrip(" ,")
    readings = {assembled(scanned(day, pattern)) for pattern in UNMISTAKABLE} - {None}
    if not readings:
        if order:
            day = re.sub("(?<=[-/.])[0-9]{2}$", lambda year: str(near_year(int(year[0]))), day)
        readings = {moment(day, order or each) for each in ("dmy", "mdy")} - {None}
    read = readings.pop() if len(readings) == 1 else None
    clock = moment("1970-01-01 " + re.sub("UTC|GMT", "Z", time), None) if time else read
    return replace(clock, day=read.day) if clock and read else None


def any_moment(text: str, order: str | None) -> Moment:
    readings = {moment(text, order or each) for each in ("dmy", "mdy")} - {None}
    if len(readings) > 1:
        problem = "can be read day first or month first. Give its date_order or format"
    elif read := (readings.pop() if readings else loose_moment(text, order)):
        return read
    else:
        problem = "is not a valid date or time" + ". If it is spelt otherwise, give its format" * (
            not starts_with_year(text)
        )
    raise Fault(CANNOT_CONVERT, f"{quoted(text)} {problem}")


def not_a_moment(shown: str, kind: str) -> Fault:
    return Fault(CANNOT_CONVERT, f"{shown} is not a valid {kind if kind in ('date', 'time') else 'date and time'}")


def fitted_moment(read: Moment, kind: str, surplus: str, shown: str) -> str:
    """In UTC, and cut to what the type holds."""
    is_lossless = surplus == "refuse"
    if is_lossless and (read.day is None) != (kind == "time"):
        raise not_a_moment(shown, kind)
    local = datetime.combine(read.day or date.today(), datetime.min.time()) + read.time
    first_year = {"DT_DBTIMESTAMP": 1753}.get(kind, 1)
    shift = timedelta(minutes=read.minutes_east)
    if not timedelta() <= local - datetime(first_year, 1, 1) - shift <= datetime.max - datetime(first_year, 1, 1):
        raise Fault(OVERFLOW, f"{shown} is out of range for {kind}")
    utc, digits = local - shift, 3 if kind == "DT_DBTIMESTAMP" else min([*sizes(kind), 6])
    kept = utc - timedelta(microseconds=utc.microsecond % 10 ** (6 - digits))
    text = kept.isoformat(" ").removesuffix("000") if kept.microsecond else kept.isoformat(" ")
    text = {"date": text[:10], "time": text[11:]}.get(kind, text)
    if kind == "date":
        lost = "a time of day" * (is_lossless and local != datetime.combine(utc, datetime.min.time()))
    else:
        lost = "an offset from UTC" if is_lossless and shift else "digits of a second" * (kept != utc or read.is_finer)
    if lost:
        raise Fault(TRUNCATED, f"{shown} has {lost} that {kind} cannot hold", text)
    return text


def to_moment(text: str, kind: str, surplus: str, order: str | None, shown: str) -> str:
    if read := moment(text, order):
        return fitted_moment(read, kind, surplus, shown)
    if order is None and moment(text, "dmy"):
        raise Fault(
            CANNOT_CONVERT,
            f"{shown} is not read without knowing whether the day or the month comes first "
            "(a file reader and Data Conversion have date_order for that, and TO_DATE takes a format)",
        )
    raise not_a_moment(shown, kind)
