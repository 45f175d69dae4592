//! Expressions keep their text. Only the way that they name columns, variables and functions changes.

use std::sync::LazyLock;

use regex::Regex;

use super::Tried;
use super::converter::Converter;
use super::parameters::read;
use super::system::CLOCK;
use super::types::Holds;
use crate::expression::syntax::{Form, Operator};
use crate::expression::{Dialect, Formula, Gift, Scope, parse, read_parameters, spell_column};
use crate::formats::listing::base_name;
use crate::values::pattern;
use crate::values::{Schema, Type, Values};

const MOST_BYTES: usize = 200_000;
const DEEPEST: usize = 50;

/// The name of the column with a lineage id.
pub type Lineage<'a> = &'a dyn Fn(&str) -> Tried<String>;

pub fn literal(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('\r', "\\r").replace('\n', "\\n");
    format!("\"{escaped}\"")
}

/// Brackets cannot hold `]` in the SSIS dialect, but a lineage path can.
pub fn column(name: &str) -> String {
    if name.contains(']') { format!("#{{Columns[{name}]}}") } else { spell_column(name) }
}

/// The expression as a part of another.
pub fn enclosed(expression: &str) -> String {
    static SINGLE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(?:@?\w+|@?\[[^\]]*\]|"(?:[^"\\]|\\.)*")$"#));
    if SINGLE.is_match(expression) { expression.to_owned() } else { format!("({expression})") }
}

/// The variable and the value of `@x = …` or `@x := …`.
pub fn split_assignment(text: &str) -> Option<(&str, &str)> {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)^\s*(@\[[^\]]+\]|@\w+)\s*:?=([^=].*)$"));
    ASSIGNMENT.captures(text).map(|found| found.extract().1).map(|[variable, value]| (variable, value))
}

impl Converter<'_> {
    /// One that reads no columns.
    pub fn expression(&mut self, text: &str) -> Tried<String> {
        let rewritten = self.rewrite(text, None, usize::MAX, 0)?;
        self.type_of(&rewritten, &Schema::default())?;
        Ok(rewritten)
    }

    pub fn row_expression(&mut self, text: &str, lineage: Lineage, schema: &Schema) -> Tried<String> {
        let rewritten = self.rewrite(text, Some(lineage), usize::MAX, 0)?;
        self.type_of(&rewritten, schema)?;
        Ok(rewritten)
    }

    /// An expression for the value of a variable.
    pub fn variable(&mut self, written: &str) -> Tried<String> {
        match written.trim() {
            "" => Err("It names no variable.".to_owned()),
            name => {
                let value = self.value_of(name, usize::MAX, 0)?;
                self.type_of(&value, &Schema::default()).map(|_| value)
            }
        }
    }

    fn value_of(&mut self, written: &str, sight: usize, depth: usize) -> Tried<String> {
        let Some(at) = self.find_variable(written, sight).filter(|_| !written.starts_with("System::")) else {
            let system = self.system_variable(written.trim_start_matches("System::"));
            return system.unwrap_or_else(|| match written.starts_with('{') {
                true => Err(format!("It reads a variable that is gone, or a system variable by its id {written}.")),
                false => Ok(read(&self.undeclared(written))),
            });
        };
        let variable = self.variables[at].clone();
        let Some(text) = variable.expression else {
            return match variable.holds == Holds::Object && variable.parameter.is_none() {
                true => Err(format!("It reads {written}, which holds an object.")),
                false => Ok(read(&self.parameter_of(at))),
            };
        };
        if depth == DEEPEST {
            return Err(format!("The expressions of {written} and other variables read each other in a circle."));
        }
        let value = enclosed(&self.rewrite(&text, None, variable.sight, depth + 1)?);
        let kind = Formula::compile(&value, &Schema::default(), &self.parameters.scope).map(|formula| formula.kind());
        Ok(match variable.holds {
            holds if kind.is_err() || holds == Holds::Object || kind.is_ok_and(|kind| holds.fits(kind)) => value,
            Holds::Text => format!("((DT_WSTR,4000){value})"),
            holds => format!("(({}){value})", holds.declared().name),
        })
    }

    fn rewrite(&mut self, text: &str, lineage: Option<Lineage>, sight: usize, depth: usize) -> Tried<String> {
        static PIECE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(concat!(
                r#"(?s)(?<text>"(?:[^"\\]|\\.)*")|#\{(?<path>.*?(?:\]|:invalid))\}|#(?<number>\d+)"#,
                r"|@\[(?<bracketed>[^\]]*)\]|@(?<variable>\w+)|\[(?<function>\w+)\]\s*\(|\[[^\]]*\]|\w[\w@$#]*"
            ))
        });
        let (text, mut rewritten, mut end) = (text.trim(), String::new(), 0);
        for found in PIECE.captures_iter(text) {
            let (whole, part) = (found.get_match(), |name: &str| found.name(name).map(|own| own.as_str()));
            let new = if let Some(id) = part("path").or(part("number")) {
                column(&lineage.ok_or("It reads a column where there are no rows.")?(id)?)
            } else if let Some(name) = part("bracketed").or(part("variable")) {
                self.value_of(name, sight, depth)?
            } else if let Some(name) = part("function") {
                format!("{name}(")
            } else {
                let folder = part("text").filter(|_| lineage.is_none()).and_then(|text| self.with_folder(text));
                folder.unwrap_or(whole.as_str().to_owned())
            };
            rewritten.extend([&text[end..whole.start()], &new]);
            end = whole.end();
            if rewritten.len() > MOST_BYTES {
                return Err(format!("With its variables written out, an expression has more than {MOST_BYTES} bytes."));
            }
        }
        Ok(rewritten + &text[end..])
    }

    /// Makes a parameter of the folder that a text starts with, so that it can be pointed elsewhere.
    fn with_folder(&mut self, text: &str) -> Option<String> {
        static PATH: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"^"((?:[A-Za-z]:|\\\\\\\\[^\\"]+)(?:\\\\[^\\"]+)*)(\\\\[^\\"]*")$"#));
        let (_, [folder, rest]) = PATH.captures(text)?.extract();
        let folder = folder.replace("\\\\", "\\");
        if !self.parameters.paths.contains_key(&folder) {
            let wanted = format!("{}_folder", base_name(&folder).trim_end_matches(':'));
            let name = self.parameters.declare_text(&wanted, &folder, Some("folder"));
            self.parameters.paths.insert(folder.clone(), name);
        }
        Some(format!("({} + \"{rest})", read(&self.parameters.paths[&folder])))
    }

    /// Checks an expression as a run will, and remarks on what SSIS would compute otherwise.
    pub fn type_of(&mut self, text: &str, schema: &Schema) -> Tried<Type> {
        self.settle_types(text, schema, |_| true);
        let scope = self.parameters.scope.clone();
        let kind_of = |text: &str| Formula::compile(text, schema, &scope).map(|formula| formula.kind());
        let refusal = |error: crate::expression::Error| {
            format!("Flumen cannot compute {}: {}", crate::values::format::one_line(text, 120), error.message)
        };
        let syntax = parse(text, Dialect::Ssis).map_err(refusal)?;
        for part in syntax.walk() {
            match &part.form {
                Form::Call(name, _) if name == "GETDATE" || name == "GETUTCDATE" => self.remark(CLOCK),
                Form::Apply(Operator::Cast(to), operands) => {
                    let Some(Ok(from)) = operands.first().and_then(|own| text.get(own.span.clone())).map(kind_of)
                    else {
                        continue;
                    };
                    let is_fraction = |kind: Type| kind.is_float() || matches!(kind, Type::Decimal(_));
                    let meets_text = from.is_text() && is_fraction(*to) || to.is_text() && is_fraction(from);
                    if meets_text && self.locale.has_comma()
                        || from.is_text() && to.has_date() && self.locale.has_day_first()
                    {
                        self.remark("A cast here reads and writes text as in English, not by the package's locale.");
                    }
                    let is_variable = operands.iter().any(|own| matches!(own.form, Form::Parameter(_)));
                    if to.is_text() && from.has_date() && is_variable {
                        self.remark("A date variable becomes text in ISO form, where SSIS goes by the locale.");
                    }
                }
                _ => {}
            }
        }
        kind_of(text).map_err(refusal)
    }

    /// An undeclared variable is text, unless only another type suits the expression.
    fn settle_types(&mut self, text: &str, schema: &Schema, suits: fn(Type) -> bool) {
        let fits = |scope: &Scope| Formula::compile(text, schema, scope).is_ok_and(|formula| suits(formula.kind()));
        let mut open: Vec<String> = read_parameters(text).into_iter().map(|(name, _)| name).collect();
        open.retain(|name| self.parameters.untyped.contains_key(name));
        if open.is_empty() || fits(&self.parameters.scope) {
            return;
        }
        let choices = open.chunks(1).chain([&open[..]]);
        let mut trials =
            choices.flat_map(|names| [Holds::Integer, Holds::Boolean, Holds::Datetime].map(|holds| (names, holds)));
        let suiting = trials.find(|(names, holds)| {
            let mut scope = self.parameters.scope.clone();
            names
                .iter()
                .for_each(|name| scope.take(Gift::Parameter(name.clone(), Values::nulls(holds.declared().kind, 1))));
            fits(&scope)
        });
        if let Some((names, holds)) = suiting {
            names.iter().for_each(|name| self.parameters.settle(name, holds));
        }
    }

    /// As `expression`, for one that is true or false.
    pub fn condition(&mut self, text: &str) -> Tried<String> {
        let rewritten = self.rewrite(text, None, usize::MAX, 0)?;
        self.settle_types(&rewritten, &Schema::default(), |kind| kind == Type::Boolean);
        let is_boolean = self.type_of(&rewritten, &Schema::default())? == Type::Boolean;
        Ok(if is_boolean { rewritten } else { format!("(DT_BOOL){}", enclosed(&rewritten)) })
    }
}
