//! A syntax tree as text that reads back as the same tree, with no more brackets than it needs.

use super::parser::{EQUALITY, OPERATORS};
use super::syntax::{Form, Operator, Syntax};
use super::term::deeper;
use super::{Dialect, tokens};
use crate::values::Type;

const CHOICE: u8 = 0;
/// A `NOT` takes all that follows it up to the next `AND`.
const NOT: u8 = 3;
const PREFIX: u8 = 11;
const VALUE: u8 = 12;

pub fn print(syntax: &Syntax, dialect: Dialect) -> String {
    Printer { ssis: dialect == Dialect::Ssis }.at(CHOICE, syntax)
}

/// A column's name as an expression must spell it.
pub fn spell_column(name: &str) -> String {
    let plain = name.starts_with(tokens::starts_name) && name.chars().all(tokens::continues_name);
    let reserved = ["true", "false", "null", "not", "case", "when"].iter().any(|word| word.eq_ignore_ascii_case(name));
    let like_a_type = name.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("DT_"));
    if plain && !reserved && !like_a_type { name.to_owned() } else { format!("[{}]", name.replace(']', "]]")) }
}

struct Printer {
    ssis: bool,
}

impl Printer {
    /// The text for a place that takes nothing looser than `lowest`.
    fn at(&self, lowest: u8, syntax: &Syntax) -> String {
        let (level, text) = deeper(|| self.form(&syntax.form));
        if level < lowest { format!("({text})") } else { text }
    }

    fn list(&self, parts: &[Syntax]) -> String {
        parts.iter().map(|part| self.at(CHOICE, part)).collect::<Vec<_>>().join(", ")
    }

    fn kind(&self, kind: Type) -> String {
        if self.ssis { kind.ssis_name() } else { kind.to_string() }
    }

    fn form(&self, form: &Form) -> (u8, String) {
        let text = match form {
            Form::Number(number) if number.starts_with("0x") => format!("0x{}", number[2..].to_uppercase()),
            Form::Number(number) => number.to_uppercase(),
            Form::Text(text) => self.text(text),
            Form::Boolean(flag) => flag.to_string().to_uppercase(),
            Form::Null(Type::Empty) => "NULL".to_owned(),
            Form::Null(kind) => format!("NULL({})", self.kind(*kind)),
            Form::Column { source: Some(source), name } => format!("{}.{}", spell_column(source), spell_column(name)),
            Form::Column { name, .. } => spell_column(name),
            Form::Parameter(name) => format!("@{}", spell_column(name)),
            Form::Macro(name) => format!("%{name}%"),
            Form::Fold(fold, parts) => format!("%{}[ {} ]%", fold.name(), self.list(parts)),
            Form::Call(name, parts) => format!("{name}({})", self.list(parts)),
            Form::Lookup(sort, name, parts) => format!(":{sort}.{}({})", spell_column(name), self.list(parts)),
            Form::Apply(operator, parts) => return self.apply(*operator, parts),
        };
        (VALUE, text)
    }

    fn apply(&self, operator: Operator, parts: &[Syntax]) -> (u8, String) {
        let prefix = |sign: &str| {
            (
                PREFIX,
                format!("{sign}{}", self.at(PREFIX + u8::from(sign == "-" && starts_with_minus(&parts[0])), &parts[0])),
            )
        };
        match operator {
            Operator::Negate => prefix("-"),
            Operator::Complement => prefix("~"),
            Operator::Not if self.ssis => prefix("!"),
            Operator::Not => match &parts[0].form {
                Form::Apply(test @ (Operator::In | Operator::Like | Operator::Between | Operator::IsNull), inner) => {
                    self.test(*test, "NOT ", inner)
                }
                _ => (NOT, format!("NOT {}", self.at(NOT, &parts[0]))),
            },
            Operator::Cast(to) if self.ssis => prefix(&format!("({})", self.kind(to))),
            Operator::Cast(to) => (VALUE, format!("CAST({} AS {to})", self.at(CHOICE, &parts[0]))),
            Operator::In | Operator::Like | Operator::Between | Operator::IsNull => self.test(operator, "", parts),
            Operator::Choose => {
                let branch = |pair: &[Syntax]| match pair {
                    [test, result] => format!("{} ? {} : ", self.at(CHOICE + 1, test), self.at(CHOICE + 1, result)),
                    _ => self.at(CHOICE + 1, &pair[0]),
                };
                (CHOICE, parts.chunks(2).map(branch).collect())
            }
            Operator::Case | Operator::Switch => {
                (VALUE, self.case(parts.split_at(usize::from(operator == Operator::Switch))))
            }
            _ => {
                let mut spellings = OPERATORS.iter().filter(|(.., known)| *known == operator);
                let (sign, level, _) =
                    if self.ssis { spellings.next() } else { spellings.next_back() }.unwrap_or(&OPERATORS[0]);
                (*level, format!("{} {sign} {}", self.at(*level, &parts[0]), self.at(level + 1, &parts[1])))
            }
        }
    }

    fn test(&self, operator: Operator, not: &str, parts: &[Syntax]) -> (u8, String) {
        let part = |at: usize| self.at(EQUALITY + 1, &parts[at]);
        let test = match operator {
            Operator::IsNull => format!("IS {not}NULL"),
            Operator::In => format!("{not}IN ({})", self.list(&parts[1..])),
            Operator::Like => format!("{not}LIKE {}", part(1)),
            _ => format!("{not}BETWEEN {} AND {}", part(1), part(2)),
        };
        (EQUALITY, format!("{} {test}", part(0)))
    }

    /// A line for each branch, if there are several.
    fn case(&self, (subject, branches): (&[Syntax], &[Syntax])) -> String {
        let mut lines = vec!["CASE".to_owned()];
        for subject in subject {
            // Before a sign, CASE would be a column.
            let text = self.at(CHOICE, subject);
            lines[0] += &if text.starts_with(['-', '~', '%']) { format!(" ({text})") } else { format!(" {text}") };
        }
        lines.extend(branches.chunks(2).filter_map(|pair| match pair {
            [test, result] => Some(format!("WHEN {} THEN {}", self.at(CHOICE, test), self.at(CHOICE, result))),
            _ => (pair[0].form != Form::Null(Type::Empty)).then(|| format!("ELSE {}", self.at(CHOICE, &pair[0]))),
        }));
        if branches.len() > 3 { lines.join("\n  ") + "\nEND" } else { lines.join(" ") + " END" }
    }

    fn text(&self, text: &str) -> String {
        if !self.ssis && text.contains(['"', '\\']) && !text.contains(char::is_control) {
            return format!("'{}'", text.replace('\'', "''"));
        }
        let escaped = text.chars().map(|character| match character {
            '"' | '\\' => format!("\\{character}"),
            '\n' | '\r' | '\t' => character.escape_default().to_string(),
            _ if character.is_control() => format!("\\x{:04X}", u32::from(character)),
            _ => character.to_string(),
        });
        format!("\"{}\"", escaped.collect::<String>())
    }
}

fn starts_with_minus(syntax: &Syntax) -> bool {
    matches!(syntax.form, Form::Apply(Operator::Negate, _))
}
