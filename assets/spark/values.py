"""Flumen's rules for single values, where Spark SQL has others. Values come and go as text, which loses nothing."""

from __future__ import annotations

import math
import re
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, Context, Decimal

# The numbers in ErrorCode. UNSURE fails the job, whatever on_error says.
CANNOT_CONVERT, TRUNCATED, OVERFLOW, MALFORMED, UNSURE = -1071607681, -1071607680, -1071607678, 3, 5
EXACT = Context(prec=200)
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,4})?")
CURRENCY = (
    r"(?:US|AU|CA|NZ|HK|MX|[ACRS])\$|[$£-¥֏؋৳฿៛₠-⃀﷼＄￡￥￦]|Rs\.?|kr\.?|zł|Kč|Ft|Fr\.|(?i:AED|ARS|AUD|BGN|BRL|CAD|CHF|CLP|CNY|COP|"
    r"CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JPY|KRW|MXN|MYR|NGN|NOK|NZD|PHP|PLN|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|"
    r"UAH|USD|VND|ZAR)"
)
MINUS, GAPS = "-\u2212\u2013", " \u00a0\u202f\u2009'\u2019"


class Fault(Exception):
    """What is wrong with one value. A truncation keeps the cut value."""

    def __init__(self, code: int, message: str, kept: str | None = None) -> None:
        self.code, self.message, self.kept = code, message, kept


def quoted(text: str) -> str:
    def visible(control: re.Match[str]) -> str:
        return {"\n": r"\n", "\r": r"\r", "\t": r"\t"}.get(control[0], f"\\u{{{ord(control[0]):x}}}")

    return '"' + re.sub("[\0-\x1f\x7f-\x9f]", visible, text[:80]) + "…" * (len(text) > 80) + '"'


def sizes(kind: str) -> list[int]:
    """The numbers in the name of a type, such as 10 and 2 in decimal(10,2)."""
    return [int(size) for size in re.findall("[(,]([0-9]+)", kind)]


def exact_range(kind: str) -> tuple[int, int, int] | None:
    """The scale of an integer or a decimal, and the least and the most that its digits can be."""
    if kind.startswith("decimal"):
        precision, scale = sizes(kind)
        return scale, 1 - 10**precision, 10**precision - 1
    if kind in ("integer", "DT_CY"):
        return 4 * (kind == "DT_CY"), -(2**63), 2**63 - 1
    if narrow := re.fullmatch("DT_(U?)I([124])", kind):
        count = 256 ** int(narrow[2])
        return (0, 0, count - 1) if narrow[1] else (0, -count // 2, count // 2 - 1)
    return None


def is_whole(kind: str) -> bool:
    return exact_range(kind) is not None and not kind.startswith(("decimal", "DT_CY"))


def is_text(kind: str) -> bool:
    return kind.startswith(("text", "DT_STR", "DT_TEXT", "DT_NTEXT"))


def plain_number(text: str) -> Decimal | None:
    return Decimal(text.strip(" \t")) if NUMBER.fullmatch(text.strip(" \t")) else None


def to_number(text: str, kind: str, surplus: str, shown: str) -> str:
    number, limits = plain_number(text), exact_range(kind)
    misfit = Fault(CANNOT_CONVERT, f"{shown} is not a {'whole ' * is_whole(kind)}number")
    too_large = Fault(OVERFLOW, f"{shown} is out of range for {kind}")
    if number is None:
        raise misfit
    if limits is None:
        near = float(number)
        if math.isinf(near) or (number and not near):
            raise too_large
        if surplus == "refuse" and abs(near) >= 2**53 and "e" not in text.lower() and Decimal(repr(near)) != number:
            raise Fault(TRUNCATED, f"{shown} has more digits than {kind} holds", repr(near))
        return repr(near)
    scale, least, most = limits
    rounding = ROUND_HALF_UP if surplus != "ssis" else ROUND_DOWN if kind.startswith("decimal") else ROUND_HALF_EVEN
    digits = number.scaleb(scale, EXACT).to_integral_value(rounding)
    if not least <= digits <= most:
        raise too_large
    kept = Decimal(int(digits)).scaleb(-scale, EXACT)
    if kept != number and surplus == "refuse":
        cut = Fault(TRUNCATED, f"{shown} has more decimal places than {kind} holds", f"{kept:f}")
        raise misfit if is_whole(kind) else cut
    return f"{kept:f}"


def to_boolean(text: str, surplus: str, shown: str) -> str:
    word, number = text.strip(" \t").lower(), plain_number(text)
    if word in ("true", "false"):
        return word
    if number is None or (surplus == "refuse" and word not in ("0", "1", "-1")):
        raise Fault(CANNOT_CONVERT, f"{shown} is not true or false")
    return "true" if number else "false"


def to_text(text: str, kind: str) -> str:
    """Cut to the type's length, which counts UTF-16 units, or else the bytes of its code page."""
    limits = sizes(kind)
    page = limits.pop() if kind.startswith(("DT_STR", "DT_TEXT")) else None
    codec, unit = {None: ("utf-16-le", 2), 65001: ("utf-8", 1)}.get(page, (f"cp{page}", 1))
    room, kept, problem = limits[0] if limits else math.inf, "", ""
    for character in text:
        size = len(character.encode(codec, "ignore")) // unit
        if not size:
            problem = f"has the character {character}, which is not in the code page of {kind}"
        room -= size or 1
        if room < 0:
            problem = f"is too long for {kind}"
            break
        kept += character if size else "?"
    if problem:
        raise Fault(TRUNCATED, f"{quoted(text)} {problem}", kept)
    return text


def undressed(text: str) -> tuple[str, str, str]:
    """The digits of an amount, its sign, and its currency or percent sign. With two of either, there are no digits."""
    rest, signs, units = text.strip(), list[str](), list[str]()
    while not re.fullmatch("[0-9](.*[0-9])?", rest):
        if no_cents := re.fullmatch(f"(.*[.,])[{MINUS}]+", rest):
            rest = no_cents[1]
            continue
        for pattern, found, mark in [
            (rf"\((.*)\)|[{MINUS}](.*)|(.*)[{MINUS}]", signs, "-"),
            (r"\+(.*)|(.*)\+", signs, ""),
            ("(.*)%", units, "%"),
            (f"(?:{CURRENCY})(.*)|(.*?)(?:{CURRENCY})", units, "$"),
        ]:
            if inner := re.fullmatch(pattern, rest):
                rest = "".join(inner.groups("")).strip()
                found.append(mark)
                break
        else:
            break
        if len(signs) > 1 or len(units) > 1:
            return "", "", ""
    is_dash = not rest and (signs, units) == (["-"], ["$"]) and "(" not in text
    return "0" if is_dash else rest, "".join(signs), "".join(units)


def ungrouped(digits: str, mark: str) -> str | None:
    head, point, fraction = digits.partition(mark)
    gap = next((sign for sign in head if sign in GAPS + ("," if mark == "." else ".")), None)
    if gap:
        groups = "[1-9][0-9]{0,2}(_[0-9]{3})+|[1-9][0-9]?(_[0-9]{2})*_[0-9]{3}".replace("_", re.escape(gap))
        if not re.fullmatch(groups, head):
            return None
        head = head.replace(gap, "")
    plain = head + "." * len(point) + fraction
    return plain if plain_number(plain) is not None and plain[0] not in "+-" else None


def amount(text: str, mark: str | None, whole: bool = False) -> str:
    """A number as people write it, such as $1,200.50 or (12), in plain spelling."""
    if mark != "," and plain_number(text) is not None and not (whole and "." in text):
        return text
    digits, sign, unit = undressed(text)
    plain, other = ungrouped(digits, mark or "."), "." if mark == "," else ","
    if plain is None:
        only = f'is a number only if the decimal_mark is "{other}"'
        raise Fault(CANNOT_CONVERT, f"{quoted(text)} {only if ungrouped(digits, other) else 'is not a number'}")
    has_point = re.search("[$£¥₹]", text) and "R$" not in text
    in_doubt = "." * (whole or (unit == "$" and not has_point)) + "," * (not whole and not has_point)
    if mark is None and any(re.fullmatch(f"[1-9][0-9]{{0,2}}[{each}].{{3}}", digits) for each in in_doubt):
        problem = "has a mark that could mean thousands or decimals. Give its decimal_mark"
        raise Fault(CANNOT_CONVERT, f"{quoted(text)} {problem}")
    return sign + plain + "e-2" * (unit == "%")


def float_text(number: float | None) -> str | None:
    if number is None or not math.isfinite(number):
        return None if number is None else repr(number).replace("nan", "NaN")
    shortest = Decimal(repr(number)).normalize()
    return f"{shortest:e}" if abs(number) >= 1e16 or 0 < abs(number) < 1e-7 else f"{shortest:f}"


def short_float_text(number: float | None) -> str | None:
    """With 15 significant digits."""
    return None if number is None else float_text(float(f"{number:.14e}"))
