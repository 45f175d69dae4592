//! What the code editor offers to put in: columns as each language spells them, and pieces to start from.

use crate::designer::widgets::Offer;
use crate::nodes::support::code_text::Language;
use crate::values::nested::json_text;
use crate::values::{Field, Type};

/// Each with its part and its title, in Rhai, Python and Java. An empty one does not apply there.
const SCRIPTS: &[(&str, &str, [&str; 3])] = &[
    ("members", "A value that lasts from row to row", ["", "", "BigDecimal total = BigDecimal.ZERO;"]),
    ("imports", "An import", ["", "", "import java.nio.file.*;"]),
    ("start", "A value that lasts from row to row", ["let total = 0;", "total = 0", ""]),
    (
        "start",
        "Make rows, as a source",
        [
            "for n in 1..=10 {\n    emit(#{ number: n });\n}",
            "for n in range(1, 11):\n    emit({\"number\": n})",
            "for (long n = 1; n <= 10; n++) {\n    emit(new Row().set(\"number\", n));\n}",
        ],
    ),
    (
        "row",
        "Keep a running total",
        [
            "total += row.amount ?? 0;\nrow.so_far = total;",
            "total += row[\"amount\"] or 0\nrow[\"so_far\"] = total",
            "if (!row.isNull(\"amount\")) total = total.add(row.getDecimal(\"amount\"));\nrow.set(\"so_far\", total);",
        ],
    ),
    (
        "row",
        "Reject a row",
        [
            "if row.amount == () { reject(\"no amount\"); }",
            "if row[\"amount\"] is None:\n    reject(\"no amount\")",
            "if (row.isNull(\"amount\")) reject(\"no amount\");",
        ],
    ),
    ("row", "Send a row to another output", ["send_to(\"other\");", "send_to(\"other\")", "sendTo(\"other\");"]),
    ("row", "Emit the row", ["emit(row);", "emit(row)", "emit(row);"]),
    (
        "row",
        "Use an expression",
        [
            "row.name = evaluate(\"INITCAP(name)\", row);",
            "row[\"name\"] = evaluate(\"INITCAP(name)\", row)",
            "row.set(\"name\", evaluate(\"INITCAP(name)\", row));",
        ],
    ),
    (
        "row",
        "Write a line of the file",
        ["write_line(`${row.name}`);", "write_line(row[\"name\"])", "writeLine(row.get(\"name\"));"],
    ),
    (
        "finish",
        "Set a parameter",
        ["set_parameter(\"total\", total);", "set_parameter(\"total\", total)", "setParameter(\"total\", total);"],
    ),
    ("finish", "Leave a note", ["print(`Total: ${total}`);", "print(\"Total:\", total)", "log(\"Total: \" + total);"]),
];

const QUERIES: [[&str; 2]; 5] = [
    ["All rows", "SELECT *\nFROM {}"],
    [
        "Totals by group",
        "SELECT region, COUNT(*) AS count, SUM(amount) AS total\nFROM {}\nGROUP BY region\nORDER BY total DESC",
    ],
    ["Join two tables", "SELECT a.*, b.name\nFROM {} AS a\nLEFT JOIN other AS b ON b.id = a.id"],
    ["Rows without a match", "SELECT *\nFROM {} AS a\nWHERE NOT EXISTS (SELECT 1 FROM other AS b WHERE b.id = a.id)"],
    [
        "The latest row of each key",
        "SELECT *\nFROM {}\nQUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY day DESC) = 1",
    ],
];

/// `table` is what a query reads first.
pub fn of(language: Language, part: &str, table: &str) -> Vec<Offer> {
    let offer = |title: &str, code: String| Offer { value: code, ..Offer::new(title, "") };
    if language == Language::Sql {
        return QUERIES.iter().map(|[title, code]| offer(title, code.replace("{}", table))).collect();
    }
    let own = SCRIPTS.iter().filter(|own| own.0 == part).map(|(_, title, codes)| (title, codes[language as usize]));
    own.filter(|(_, code)| !code.is_empty()).map(|(title, code)| offer(title, code.to_owned())).collect()
}

/// What an empty field shows.
pub fn hint(language: Language, part: &str) -> &'static str {
    match (language, part) {
        (Language::Sql, _) => "SELECT … FROM …",
        (Language::Rhai, "row") => "row.total = row.price * 2;",
        (Language::Python, "row") => "row[\"total\"] = row[\"price\"] * 2",
        (Language::Java, "row") => "row.set(\"total\", row.getLong(\"count\") * 2);",
        _ => "",
    }
}

fn is_word(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|sign| sign.is_ascii_alphanumeric() || sign == '_')
}

pub fn sql_name(name: &str) -> String {
    if is_word(name) && Language::Sql.pieces(name).is_empty() {
        name.to_owned()
    } else {
        format!("\"{}\"", name.replace('"', "\"\""))
    }
}

/// The code that reads a column.
pub fn spelt(language: Language, Field { name, kind, .. }: &Field) -> String {
    let getter = match kind {
        Type::Boolean => "Boolean",
        Type::Integer(_) => "Long",
        Type::Decimal(_) => "Decimal",
        Type::Float | Type::Single => "Double",
        Type::Binary { .. } => "Bytes",
        Type::Date => "Date",
        Type::Time(_) => "Time",
        Type::Datetime(_) => "DateTime",
        Type::DatetimeOffset(_) => "OffsetDateTime",
        Type::Empty | Type::Text { .. } | Type::Guid | Type::Nested(_) => "String",
    };
    // Rhai keeps many words for itself, and only it knows which.
    let can_follow_dot = || is_word(name) && rhai::Engine::RAW.compile_expression(format!("row.{name}")).is_ok();
    match language {
        Language::Sql => sql_name(name),
        Language::Rhai if can_follow_dot() => format!("row.{name}"),
        Language::Rhai | Language::Python => format!("row[{}]", json_text(name)),
        Language::Java => format!("row.get{getter}({})", json_text(name)),
    }
}
