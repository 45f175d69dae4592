//! The settings that scripts have in every language.

use std::sync::LazyLock;

use regex::Regex;

use super::Listing;
use crate::diagnostic::Severity;
use crate::expression::assist::Piece;
use crate::nodes::prelude::*;
use crate::nodes::support::code_text::{Language, line_at};
use crate::spelling::{same_names, suggest};

const MORE: &str = "More outputs, a file and parameters";

#[derive(Deserialize, JsonSchema)]
pub struct Parts {
    /// Runs once, before the first row. Without an input, it emits the rows.
    #[schemars(title = "At the start", extend("editor" = "code", "vendor" = ["PreExecute", "Pre-Input"]))]
    pub start: Option<Lines>,
    /// Runs for each row, which it has as `row`.
    #[schemars(title = "For each row", extend("editor" = "code", "vendor" = ["ProcessInputRow", "On Input Row"]))]
    pub row: Option<Lines>,
    /// Runs once, after the last row.
    #[schemars(title = "At the end", extend("editor" = "code", "vendor" = ["PostExecute", "On End of Data"]))]
    pub finish: Option<Lines>,
    /// The columns that it adds to each row, or gives another type. Where only emitted rows go on, they are all the
    /// columns, and with none those are the input's.
    #[serde(default)]
    #[schemars(title = "Its columns", extend("vendor" = ["Output Columns"]))]
    pub columns: Vec<Declared>,
    /// A row goes on only if the script emits it, so there can be more or fewer than came in.
    #[serde(default)]
    #[schemars(title = "Only emitted rows go on", extend("vendor" = ["SynchronousInputID", "Is Active"]))]
    pub active: bool,
    #[serde(flatten)]
    pub handling: Handling,
    /// Further outputs, which the script emits or sends rows to by name.
    #[serde(default)]
    #[schemars(extend("section" = MORE, "vendor" = ["ExclusionGroup"]))]
    pub outputs: Vec<Further>,
    /// A file of the lines that the script writes, in UTF-8. It takes its place when the run commits.
    #[schemars(title = "File for its lines", extend("section" = MORE, "placeholder" = "None"))]
    pub path: Option<FileToWrite>,
    /// The parameters that the script finds in `parameters`, each written as `@name`. It waits for any node that sets one.
    #[serde(default)]
    #[schemars(title = "Parameters that it reads", extend("section" = MORE, "of" = "nothing", "vendor" = ["ReadOnlyVariables"]))]
    pub parameters: Vec<Expression>,
    /// The parameters that the script can also set. Any node that reads one waits until the script has ended.
    #[serde(default)]
    #[schemars(title = "Parameters that it sets", extend("section" = MORE, "vendor" = ["ReadWriteVariables"]))]
    pub results: Vec<ParameterName>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Declared {
    /// Its name.
    pub name: String,
    /// Its type. A value that does not fit is a row error.
    #[serde(rename = "type")]
    #[schemars(extend("vendor" = ["DataType", "Length", "Precision", "Scale", "CodePage"]))]
    kind: TypeName,
}

#[derive(Deserialize, JsonSchema)]
pub struct Further {
    /// The name of the output.
    pub name: OutputName,
    /// Its columns. With none, it has those of the main output.
    #[serde(default)]
    pub columns: Vec<Declared>,
}

pub const NOT_NEEDED: &[(&[&str], &str)] = &[
    (&["ScriptLanguage"], "Each language is a kind: script, python or java."),
    (&["UsageType"], "A script can read and change every column."),
    (&["On Receiving Transaction"], "A transaction's number is an ordinary column, from Transaction Control."),
    (&["getInRowType", "setOutRowType"], "What to do with a row is an ordinary column."),
    (&["incrementErrorCount"], "Rejected rows are counted on the output errors."),
];

pub fn declared(context: &mut Context, columns: &[Declared], property: &str) -> Schema {
    let mut schema = Schema::default();
    for (at, Declared { name, kind }) in columns.iter().enumerate() {
        if schema.get(name).is_some() {
            context.refuse(&format!("{property}[{at}].name"), format!("Another column is called \"{name}\" already."));
        }
        schema.set(Field::new(name, kind.kind()));
    }
    schema
}

impl Parts {
    pub fn each(&self) -> [(&'static str, &str); 3] {
        [("start", &self.start), ("row", &self.row), ("finish", &self.finish)]
            .map(|(property, code)| (property, code.as_deref().unwrap_or_default()))
    }

    pub fn written(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.each().into_iter().filter(|(_, code)| !code.trim().is_empty())
    }

    pub fn listing(&self) -> Listing {
        let mut listing = Listing::default();
        self.each().into_iter().for_each(|(property, code)| listing.add(property, code));
        listing
    }

    /// Whether it has code that needs no rows, and no other.
    pub fn can_be_source(&self) -> bool {
        self.written().next().is_some() && self.written().all(|(property, _)| property != "row")
    }

    /// A declared column that the input has in another letter case would be NULL, where its values were surely meant.
    pub fn check_spellings(&self, context: &mut Context, input: &Schema) {
        let known: Vec<&str> = input.names().collect();
        let declared = self.columns.iter().chain(self.outputs.iter().flat_map(|output| &output.columns));
        for Declared { name, .. } in declared.filter(|own| input.get(&own.name).is_none()) {
            let other = same_names([name.as_str()], &known)[0].map(|at| known[at]);
            if let Some(other) = other.filter(|other| !self.written().any(|(_, code)| code.contains(other))) {
                let message =
                    format!("There is no column \"{name}\". The input has \"{other}\", so this one starts as NULL.");
                context.report(Diagnostic::warning(message).at("columns"));
            }
        }
    }

    /// Reports the columns that the code plainly asks of `row` in vain. Only in Rhai is that certain.
    pub fn check_columns(&self, context: &mut Context, language: Language, columns: &Schema) {
        static USE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?:^|[^.\w])(row)(?:\[["']([^"'\\]*)["']\]|\.\w+\("([^"\\]*)"|\.(\w+)(\s*\()?)"#)
                .expect("the pattern is fixed")
        });
        let code = self.row.as_deref().unwrap_or_default();
        let pieces = language.pieces(code);
        let is_code = |at: usize| {
            let piece = pieces.get(pieces.partition_point(|(_, span)| span.end <= at));
            !piece.is_some_and(|(piece, span)| matches!(piece, Piece::Comment | Piece::Text) && span.contains(&at))
        };
        let is_rebound = ["let row ", "for row ", "|row|"].iter().any(|binding| code.contains(binding));
        let severity = if language == Language::Rhai && !is_rebound { Severity::Error } else { Severity::Warning };
        for found in USE.captures_iter(code).filter(|found| found.get(1).is_some_and(|row| is_code(row.start()))) {
            let by_method = found.get(3).filter(|_| language == Language::Java);
            let by_dot = found.get(4).filter(|_| language == Language::Rhai && found.get(5).is_none());
            let Some(name) = found.get(2).or(by_method).or(by_dot).filter(|name| columns.get(name.as_str()).is_none())
            else {
                continue;
            };
            let message = format!(
                "There is no column \"{}\". Line {} asks for it. To add it, declare it in columns.{}",
                name.as_str(),
                line_at(code, name.start()),
                suggest(name.as_str(), columns.names())
            );
            context.report(Diagnostic::new(severity, message).at("row").pointing(code, name.range(), None));
        }
    }
}
