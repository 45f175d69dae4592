"""Reads delimited text. Spark SQL takes the lines that are spelt plainly, and Python the others."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from pyspark.sql import DataFrame, functions

from conversions import is_number, read_field
from files import found_files, literal_paths, small_table, with_file_numbers
from job import Failure, Job
from values import MALFORMED, TRUNCATED, UNSURE, Fault, quoted, sizes

# Empty lines can stand before the header, so Python gets this many at the top of each file.
TOP_LINES = 100
# And this many at the bottom, where Flumen looks for totals, trailers and notes.
BOTTOM_LINES = 40
TOTAL = (
    r"(grand |sub-? ?)?totals?( général| general| geral)?|sum|(gesamt|zwischen)?summe|gesamt(ergebnis)?|(eind)?totaal|"
    r"totale|totalt|somme|suma|summa|razem|celkem|итого|всего|合計|合计|总计|합계"
)
FOOTER = rf"(?i)^({TOTAL}) (all|of|for|aller?)\b|\b({TOTAL}) ?:?$|^\W*(trailer|trl|footer|ftr|eof)[\W\d]*$"
# Rows of data start with these too, so they count only in a row that has gaps.
SPARSE_FOOTER = (
    rf"(?i)^({TOTAL})\b|^(T|TR|Z)$|^\W*(end|records|rows|lines|count|confidential)\b|^\(?\d+ (rows?|records?|lines?)\b|"
    r"^(number of|(record|row|line)[ _]?count|copyright |page \d)|^[*#©].* |"
    r"^(sources?|notes?|quelle|hinweis|stand|remarks?|footnotes?) ?:|"
    r"^(report )?(generated|exported|printed|created|erstellt)(:| (by|on|at|from|with|am|von|\d))"
)
DATE = r"(?!0000)\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    sql_type: str
    # Flumen would widen a guessed type, so a value that does not fit one fails the job.
    is_guessed: bool = False
    on_error: str = "fail"
    on_truncation: str = "fail"
    date_order: str | None = None
    decimal_mark: str | None = None
    alias: str | None = None

    def plain_form(self) -> str:
        """The spellings that Spark's CAST reads as Flumen does."""
        if self.kind.startswith("decimal") and self.decimal_mark != ",":
            precision, scale = sizes(self.kind)
            whole = rf"(?:0|[1-9]\d{{0,{precision - scale - 1}}})" if precision > scale else "0"
            return f"-?{whole}" + rf"(?:\.\d{{1,{scale}}})?" * (scale > 0)
        return {
            "integer": r"0|-?[1-9]\d{0,17}",
            "DT_I4": r"0|-?[1-9]\d{0,8}",
            "float": r"-?(?:0|[1-9]\d{0,14})" + r"(?:\.\d{1,17})?" * (self.decimal_mark != ","),
            "boolean": "true|false",
            "date": DATE,
            "datetime": DATE + r" (?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?",
        }.get(self.kind, "(?!)")

    def read(self, text: str) -> str | None:
        try:
            value = read_field(text, self.kind, self.date_order, self.decimal_mark)
        except Fault:
            if not self.is_guessed:
                raise
        else:
            is_code = is_number(self.kind) and re.fullmatch(r"-?0[0-9][0-9.]*|\+[0-9]{7,}", text.strip())
            if not (self.is_guessed and (is_code or (self.kind == "boolean" and text.strip()[-1:].isdigit()))):
                return value
        problem = f"does not fit the type {self.kind}, which was guessed at the export. Pin the type, or export again"
        raise Fault(UNSURE, f"{quoted(text)} {problem}")


@dataclass(frozen=True)
class Layout:
    columns: list[Column]
    delimiter: str = ","
    quote: str = '"'
    header: bool = True
    skip_lines: int = 0
    trim: bool = False
    null_values: tuple[str, ...] = ()
    keep_empty_rows: bool = False
    keep_repeated_headers: bool = False
    # The package says that all rows at the bottom are data.
    keep_last_rows: bool = False
    on_error: str = "fail"

    def field_form(self) -> str:
        """Any field that ends in its line, for Java."""
        delimiter, quote = (f"\\x{{{ord(sign):x}}}" if sign else "" for sign in (self.delimiter, self.quote))
        bare, spaces = f"[^{delimiter}\\r]*+", " *+" * self.trim
        return (
            f"(?:{spaces}{quote}(?:[^{quote}]++|{quote}{quote})*+{quote}{spaces}|(?!{spaces}{quote}){bare})"
            if quote
            else bare
        )

    def plain_form(self) -> str:
        """The lines that need no thought."""
        delimiter, quote = re.escape(self.delimiter), re.escape(self.quote)
        if self.trim or self.null_values or self.delimiter not in ",;\t|":
            return "(?!)"
        forms = [
            self.field_form() if own.kind == "text" else f"(?:{own.plain_form()}|{quote}(?:{own.plain_form()}){quote}|)"
            for own in self.columns
        ]
        like_header = f"(?iu:[{quote} ]*{re.escape(self.columns[0].name.strip())})"
        return rf"\A(?![{delimiter} \t]*\z|{like_header}){delimiter.join(forms)}\z"

    def fields(self, text: str) -> tuple[list[tuple[str, bool]], int | None]:
        """Each field and whether it has quotes, up to a quote that does not close at the end of its field."""
        fields, at, quote = list[tuple[str, bool]](), 0, re.escape(self.quote)
        spaces = " *" * (self.trim and self.delimiter != " ")
        enclosed = (
            re.compile(f"{spaces}{quote}([^{quote}]*(?:{quote}{quote}[^{quote}]*)*){quote}(?!{quote}){spaces}")
            if quote
            else None
        )
        while at <= len(text):
            end = text.find(self.delimiter, at) % (len(text) + 1)
            bare = text[at:end].strip(" ") if spaces else text[at:end]
            if enclosed and bare.startswith(self.quote):
                found = enclosed.match(text, at)
                if not found or text[found.end() : found.end() + 1] not in ("", self.delimiter):
                    return fields, at if found else -1 - at
                fields.append((found[1].replace(2 * self.quote, self.quote), True))
                end = found.end()
            else:
                fields.append((bare, False))
            at = end + 1
        return fields, None

    def records(self, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str, list[tuple[str, bool]], bool]]:
        """The line, text and fields of each record, and whether it is broken. An open quote takes in further lines."""
        ahead: deque[tuple[int, str]] = deque()

        def following() -> tuple[int, str] | None:
            return ahead.popleft() if ahead else next(lines, None)

        while first := following():
            taken, text = [first], first[1].removesuffix("\r")
            fields, broken = self.fields(text)
            while broken is not None and broken < 0 and (line := following()):
                taken.append(line)
                if self.quote in line[1]:
                    text = "\n".join(own for _, own in taken).removesuffix("\r")
                    fields, broken = self.fields(text)
            if broken is not None:
                count = text.count("\n", 0, max(broken, -1 - broken)) + 1
                ahead.extendleft(reversed(taken[count:]))
                text = "\n".join(own for _, own in taken[:count]).removesuffix("\r")
            yield first[0], text, fields, broken is not None

    def is_header(self, texts: list[str]) -> bool:
        def loose(name: str) -> str:
            return "".join(name.lower().split())

        names = [loose(own.name) for own in self.columns]
        pairs = zip(names, map(loose, texts))
        is_alike = all(re.fullmatch(re.escape(text or "column") + "(_[0-9]+)?", name) for name, text in pairs)
        # Flumen would drop a space after every delimiter.
        is_spaced = len(names) > 1 and all(
            text[:1] == " " != own.name[:1] for text, own in zip(texts[1:], self.columns[1:])
        )
        return is_alike and not is_spaced and len(texts) >= len(names) and not "".join(texts[len(names) :]).strip()

    def flaw(self, fields: list[tuple[str, bool]], is_broken: bool, is_cut: bool) -> Fault | None:
        found, wanted = len(fields), len(self.columns)
        counts = f"has {found:,} field{'s' * (found != 1)} where the first has {wanted}"
        if any("\r" in text for text, is_quoted in fields if not is_quoted):
            return Fault(UNSURE, "a line ends in CR alone, which this job cannot read")
        if is_broken:
            problem = f"the quote that opens field {found + 1} does not close at the end of it (check quote and escape)"
        elif any(text for text, _ in fields[wanted:]) and wanted == 1:
            problem = (
                f"the row {counts} (check delimiter and skip_lines, or for whole lines set last_column_takes_rest)"
            )
        elif any(text for text, _ in fields[wanted:]):
            problem = f"the row {counts} (check delimiter, and skip_lines if a title comes first)"
        elif found < wanted and is_cut and any(text.strip() for text, _ in fields):
            problem = f"the last row {counts} and no line end, so the file looks cut off"
        else:
            return None
        return Fault(MALFORMED, problem)

    def may_be_footer(self, texts: list[str], follows_gap: bool) -> bool:
        filled = [text.strip() for text in texts if text.strip()]
        label = next((text for text in filled if re.search(r"[^\W\d]", text)), "")
        is_sparse = 2 * len(filled) <= len(self.columns) and (follows_gap or len(texts) == 1)
        has_words = re.search(FOOTER, label) or len(filled) < len(self.columns) and re.search(SPARSE_FOOTER, label)
        return bool(label and (is_sparse or has_words))

    def judged(
        self, fields: list[tuple[str, bool]], flaw: Fault | None
    ) -> tuple[list[str | None], str | None, str | None, Fault | None]:
        """The values of a row, what becomes of it, and the column and the fault that decide that."""
        values: list[str | None] = []
        faults: list[tuple[str, str | None, Fault]] = [(self.on_error, None, flaw)] if flaw else []
        for own, (text, is_quoted) in zip(self.columns, fields + [("", False)] * len(self.columns)):
            try:
                is_null = not (text or is_quoted) or text.strip() in self.null_values
                values.append(None if is_null else text if own.kind == "text" else own.read(text))
            except Fault as fault:
                values.append(fault.kept)
                faults.append((own.on_truncation if fault.code == TRUNCATED else own.on_error, own.name, fault))
        faults = [("fail" if fault.code == UNSURE else fate, column, fault) for fate, column, fault in faults]
        deciding = [each for each in faults if each[0] != "ignore"] + faults
        return (values, *deciding[0]) if faults else (values, None, None, None)

    def rows(self, lines: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
        """Its lines are in order. They are all that a file has if a record may span several."""
        for (file, last_line, is_cut), own in groupby(lines, lambda line: (line._file, line._last_line, line._is_cut)):
            numbered = ((line._line, line._text) for line in own if line._line > self.skip_lines)
            awaits_header, follows_gap, footer = self.header, False, None
            for line, text, fields, is_broken in self.records(numbered):
                texts = [text for text, _ in fields]
                is_empty = not is_broken and not any(is_quoted or text.strip(" \t") for text, is_quoted in fields)
                flaw = self.flaw(fields, is_broken, is_cut and line + text.count("\n") == last_line)
                if line == 1 and text.strip('"').lower() == f"sep={self.delimiter}":
                    continue
                if not is_empty and line > last_line - BOTTOM_LINES and not (self.keep_last_rows or awaits_header):
                    footer = line if self.may_be_footer(texts, follows_gap) else None
                follows_gap = is_empty
                if awaits_header and line <= self.skip_lines + TOP_LINES:
                    awaits_header = is_empty
                    if is_empty or self.is_header(texts):
                        continue
                    if not flaw or flaw.code != UNSURE:
                        flaw = Fault(UNSURE, "the header is not that of the export. Export again")
                elif (
                    is_empty
                    and not self.keep_empty_rows
                    or self.header
                    and not self.keep_repeated_headers
                    and texts == [own.name for own in self.columns]
                ):
                    continue
                values, fate, column, fault = self.judged(fields, flaw)
                yield (
                    file,
                    line,
                    values,
                    fate,
                    text if fault else None,
                    fault and fault.code,
                    column,
                    fault and fault.message,
                )
            if footer:
                doubt = "this may be a total or a note. Remove it, or set skip_footer = 0 to keep it and export again"
                yield file, footer, [], "fail", None, UNSURE, None, doubt


def numbered_lines(job: Job, name: str, files: list[tuple[str, Any]], layout: Layout) -> DataFrame:
    """One pass counts the lines in each block of each file, and finds the files whose records span lines."""
    text = job.spark.read.text(literal_paths(name, files), lineSep="\n").selectExpr(
        "value AS _text",
        "_metadata.file_path AS _path",
        "_metadata.file_block_start AS _block",
        "monotonically_increasing_id() AS _id",
    )
    lines = with_file_numbers(job, text, files)
    record = rf"\A{layout.field_form()}(?:\x{{{ord(layout.delimiter):x}}}{layout.field_form()})*+\r?\z"
    is_open = functions.contains("_text", functions.lit(layout.quote or '"')) & ~functions.col("_text").rlike(record)
    blocks = lines.groupBy("_file", "_block").agg(
        functions.expr("min(_id) AS first"),
        functions.expr("count(*) AS lines"),
        functions.expr("sum(octet_length(_text) + 1) AS bytes"),
        functions.expr("min(IF(is_valid_utf8(_text), NULL, _id)) AS invalid"),
        functions.bool_or(is_open).alias("is_open"),
    )
    known = []
    for file, group in groupby(sorted(blocks.collect()), lambda block: block._file):
        own, before = list(group), 0
        # Each line was counted with its end, and without the three bytes of a byte-order mark.
        is_cut = sum(block.bytes for block in own) - files[file][1].getLen() in (1, -2)
        whole = {
            "_last_line": sum(block.lines for block in own),
            "_is_cut": is_cut,
            "_is_tangled": any(block.is_open for block in own),
        }
        for block in own:
            shift = before + 1 - block.first
            if block.invalid is not None:
                raise Failure(f"{name}: {files[file][0]}, line {block.invalid + shift}: the text is not UTF-8.")
            known.append({"_file": file, "_block": block._block, "_shift": shift, **whole})
            before += block.lines
    if not known and layout.header and any(own.is_guessed for own in layout.columns):
        raise Failure(f"{name}: {files[0][0]} has no header and no rows.")
    shifts = small_table(
        job, known, "_file LONG, _block LONG, _shift LONG, _last_line LONG, _is_cut BOOLEAN, _is_tangled BOOLEAN"
    )
    return lines.join(shifts, ["_file", "_block"]).withColumn("_line", functions.expr("_id + _shift"))


def plain_fields(layout: Layout) -> Any:
    line, delimiter = functions.col("_bare"), f"\\x{{{ord(layout.delimiter):x}}}"
    split = functions.split(line, re.escape(layout.delimiter))
    if not layout.quote:
        return functions.transform(split, lambda field: functions.nullif(field, functions.lit("")))
    quote, form = functions.lit(layout.quote), functions.lit(f"{delimiter}({layout.field_form()})")
    matched = functions.regexp_extract_all(functions.concat(functions.lit(layout.delimiter), line), form, 1)

    def unquoted(field: Any) -> Any:
        inner = functions.replace(
            functions.substring(field, 2, functions.length(field) - 2), functions.concat(quote, quote), quote
        )
        return functions.when(field.startswith(quote), inner).when(field != "", field)

    return functions.transform(functions.when(line.contains(quote), matched).otherwise(split), unquoted)


def read_csv(job: Job, name: str, path: str, layout: Layout, errors: str | None = None) -> None:
    """Makes the view `name`, and the view `errors` of the rows that are redirected."""
    files = found_files(job, name, path, (".csv", ".tsv", ".txt", ".tab", ".psv", ".dat", ".prn"))
    lines = numbered_lines(job, name, files, layout).withColumn(
        "_bare", functions.expr(r"regexp_replace(_text, '\\r\\z', '')")
    )
    is_inner = functions.expr(
        f"NOT _is_tangled AND _line BETWEEN {layout.skip_lines + TOP_LINES + 1} AND _last_line - {BOTTOM_LINES}"
    )
    is_plain = is_inner & functions.col("_bare").rlike(layout.plain_form())
    others = lines.where(~is_plain).repartition("_file", functions.expr("IF(_is_tangled, 0, _block)"))
    others = others.select("_file", "_line", "_text", "_last_line", "_is_cut").sortWithinPartitions("_file", "_line")
    judged = "_fate STRING, ErrorRow STRING, ErrorCode LONG, ErrorColumn STRING, ErrorMessage STRING"
    others = job.spark.createDataFrame(
        others.rdd.mapPartitions(layout.rows), f"_file LONG, _line LONG, _values ARRAY<STRING>, {judged}"
    ).persist()

    paths = functions.array(*(functions.lit(own) for own, _ in files))
    faulty = others.where("_fate IS NOT NULL").withColumn(
        "ErrorFile", functions.get(paths, functions.col("_file").cast("int"))
    )
    faulty = faulty.selectExpr("*", "_line AS ErrorLine", "array(_file, _line) AS _row")
    failure = """concat(ErrorFile, ', line ', _line, nvl(', column "' || ErrorColumn || '"', ''), ': ', ErrorMessage)"""
    notes = {'had a fault, which the setting "ignore" passed over': "_fate = 'ignore'"}
    notes |= {} if errors else {"left by errors, which has no wire": "_fate = 'redirect'"}
    job.checked(name, faulty.selectExpr("*", f"IF(_fate = 'fail', {failure}, NULL) AS _failure"), notes, numbered=False)
    if errors:
        reason = [f"Error{part}" for part in ("File", "Line", "Row", "Code", "Column", "Message")]
        job.publish(errors, faulty.where("_fate = 'redirect'").select(*reason, "_row"), None)

    good = others.where("_fate IS DISTINCT FROM 'redirect'").select("_file", "_line", "_values")
    rows = lines.where(is_plain).select("_file", "_line", plain_fields(layout).alias("_values")).union(good)
    values = (
        rows["_values"][at].cast(own.sql_type).alias(own.alias or own.name) for at, own in enumerate(layout.columns)
    )
    job.publish(name, rows.select(*values, functions.array("_file", "_line").alias("_row")).persist(), None)
