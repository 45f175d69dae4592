"""The functions that Spark SQL lacks, or computes otherwise than Flumen."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from values import float_text, short_float_text


def wide_decimal(left: str | None, sign: str, right: str | None, scale: int, rounding: str) -> str | None:
    """Arithmetic that needs more than 38 digits on the way. The rounding is "none", "cut" or "half_away"."""
    if left is None or right is None or (sign in "/%" and not Decimal(right)):
        return None
    a, b = Fraction(left), Fraction(right)
    results: dict[str, Callable[[], Fraction]] = {
        "+": lambda: a + b,
        "-": lambda: a - b,
        "*": lambda: a * b,
        "/": lambda: a / b,
        "%": lambda: a - b * int(a / b),
    }
    exact = results[sign]() * 10**scale
    digits = int(exact + Fraction(1 if exact > 0 else -1, 2) if rounding == "half_away" else exact)
    return None if rounding == "none" and digits != exact else f"{digits}e-{scale}"


def exact_sum(numbers: list[float]) -> float | None:
    """Rounded once, so that it does not depend on how the rows fall into partitions."""
    try:
        return math.fsum(numbers) if numbers else None
    except (OverflowError, ValueError):
        return math.inf


def proper(text: str | None) -> str | None:
    """INITCAP. Each character stays one character."""
    letters, is_in_word = [], False
    for sign in text or "":
        cased = sign.lower() if is_in_word else sign.upper()
        letters.append(cased if len(cased) == 1 else sign)
        is_in_word = sign.isalnum() or "\u0300" <= sign <= "\u036f"
    return text and "".join(letters)


def token(text: str | None, separators: str | None, position: int | None) -> str | None:
    if text is None or separators is None or position is None:
        return None
    pieces = re.findall(f"[^{re.escape(separators)}]+", text) if separators else [text]
    return "".join(pieces[position - 1 : position])


def nth_position(text: str | None, part: str | None, occurrence: int | None) -> int | None:
    """FINDSTRING. Occurrences can overlap."""
    if text is None or part is None or occurrence is None:
        return None
    starts = [found.start() + 1 for found in re.finditer(f"(?={re.escape(part)})", text) if part]
    return sum(starts[occurrence - 1 : occurrence])


def real(name: str, *numbers: float | None) -> float | None:
    """A function of the C library, whose last digit can differ from Java's."""
    try:
        return None if None in numbers else float(getattr(math, name)(*numbers))
    except (OverflowError, ValueError):
        return None


def token_count(text: str | None, separators: str | None) -> int | None:
    if not text or separators is None:
        return None if text is not None and separators is None else 0
    return len(re.findall(f"[^{re.escape(separators)}]+", text)) if separators else 1


def cased(text: str, minds_case: bool | None) -> str:
    """Each character stays one character."""
    return text if minds_case else "".join(sign.lower() if len(sign.lower()) == 1 else sign for sign in text)


def replace_parts(minds_case: bool | None, text: str | None, *parts_and_replacement: str | None) -> str | None:
    """REPLACESTR."""
    *parts, replacement = parts_and_replacement
    if text is None:
        return None
    for part in filter(None, parts):
        kept, at = [], 0
        for piece in cased(text, minds_case).split(cased(part, minds_case)):
            kept.append(text[at : at + len(piece)])
            at += len(piece) + len(part)
        text = (replacement or "").join(kept)
    return text


def replace_signs(minds_case: bool | None, text: str | None, signs: str | None, replacement: str | None) -> str | None:
    """REPLACECHR."""
    listed = cased(signs or "", minds_case)
    return text and "".join((replacement or "")[:1] if cased(sign, minds_case) in listed else sign for sign in text)


def character_of(code: int | None) -> str | None:
    return chr(code) if code is not None and 0 <= code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else None


def multiple(number: str | None, step: str | None, name: str) -> str | None:
    """MROUND, CEILING or FLOOR."""
    if number is None or step is None or not Decimal(step):
        return None
    steps = Fraction(number) / abs(Fraction(step))
    nearest = int(steps + Fraction(1 if steps > 0 else -1, 2))
    _, digits, exponent = Decimal(step).as_tuple()
    count = {"CEILING": math.ceil(steps), "FLOOR": math.floor(steps)}.get(name, nearest)
    result = count * int("".join(map(str, digits)))
    # Flumen has 128 bits for the digits.
    return f"{result}e{exponent}" if abs(result) < 2**127 else "1e999"


def is_working(day: int, holidays: tuple[int | None, ...]) -> bool:
    """Days are counted from 1970, which began on a Thursday."""
    return (day + 3) % 7 < 5 and day not in holidays


def working_days(start: int | None, end: int | None, *holidays: int | None) -> int | None:
    if start is None or end is None:
        return None
    days = range(min(start, end), max(start, end) + 1)
    weekdays = len(days) // 7 * 5 + sum(is_working(day, ()) for day in days[: len(days) % 7])
    free = {day for day in holidays if day is not None and day in days and is_working(day, ())}
    return (weekdays - len(free)) * (-1 if end < start else 1)


def working_day(day: int | None, count: int | None, *holidays: int | None) -> int | None:
    if day is None or count is None:
        return None
    step, left = (1 if count > 0 else -1), min(abs(count), 10**7)
    while left:
        # Whole weeks are leapt over, short of the last working day.
        end = day + step * max((left - 1) // 5 * 7, 1)
        left, day = left - abs(working_days(day + step, end, *holidays) or 0), end
    return day


def spread(numbers: list[str], scale: int | None) -> float | None:
    """The sample variance. Exact numbers, which have a scale, are first moved near 0."""
    if len(numbers) < 2:
        return None
    exact = [Fraction(number) * 10 ** (scale or 0) for number in numbers]
    floats = [float(own - exact[0] * (scale is not None)) for own in exact]
    mean, unit = (exact_sum(floats) or 0) / len(floats), float(10 ** (scale or 0))
    return (exact_sum([(own - mean) * (own - mean) for own in floats]) or 0) / (len(floats) - 1) / (unit * unit)


PYTHON_FUNCTIONS: dict[str, list[Callable[..., object]]] = {
    "STRING": [
        float_text,
        short_float_text,
        wide_decimal,
        multiple,
        proper,
        token,
        replace_parts,
        replace_signs,
        character_of,
    ],
    "DOUBLE": [exact_sum, real, spread],
    "BIGINT": [nth_position, token_count, working_days, working_day],
}
