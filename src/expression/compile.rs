//! Walks a syntax tree, resolves its names, and has each operator check its types.

use std::ops::Range;

use indexmap::IndexSet;
use polars::prelude::PlSmallStr;

use super::logic::Tests;
use super::syntax::{Bitwise, Comparison, Form, Operator, Syntax};
use super::term::{Term, deeper};
use super::totals::Total;
use super::{Error, Kept, Scope, Setting, arithmetic, compare, functions, logic, numerals, spell_column};
use crate::spelling::{closest, suggest};
use crate::values::{Type, physical_name};

/// Macros can make a short text stand for a very large expression.
const MAX_PARTS: usize = 250_000;

/// What a compiled term needs from its node, and has to tell it.
#[derive(Clone, Default)]
pub struct Needs {
    pub columns: IndexSet<String>,
    /// The numbers of the variables that it reads as they stand.
    pub carried: Vec<usize>,
    /// Each is computed ahead of the term, into a working column of that name.
    pub windows: Vec<(PlSmallStr, Term)>,
    /// Some of those keep to the frame.
    pub frame: bool,
    pub parameters: bool,
    pub kept: Vec<Kept>,
    pub doubts: Vec<Error>,
    pub totals: Vec<Total>,
}

pub struct Compiler<'a> {
    pub setting: Setting<'a>,
    pub scope: &'a Scope,
    pub needs: Needs,
    /// The member that each macro stands for, the innermost last.
    pub members: Vec<(&'a str, usize)>,
    /// How many parts have been compiled.
    parts: usize,
    /// How many totals and calls of `RAND` have been compiled.
    pub draws: usize,
}

impl<'a> Compiler<'a> {
    pub fn new(setting: Setting<'a>) -> Self {
        Self {
            setting,
            scope: setting.scope,
            needs: Needs::default(),
            members: setting.members.to_vec(),
            parts: 0,
            draws: 0,
        }
    }

    pub fn term(&mut self, syntax: &Syntax) -> Result<Term, Error> {
        let span = &syntax.span;
        self.parts += 1;
        if self.parts * self.setting.copies > MAX_PARTS {
            return Err(Error::new(
                span,
                "With its macros written out, the expression has over 250,000 parts. Compute a fold once, in a column above.",
            ));
        }
        deeper(|| match &syntax.form {
            Form::Number(text) => numerals::number(text, self.scope.is_ssis())
                .map(|value| Term::constant(value, span))
                .map_err(|message| Error::new(span, message)),
            Form::Text(text) => {
                if matches!(text.as_bytes(), [drive, b':', ..=0x1f, ..] if drive.is_ascii_alphabetic() && text.len() > 3)
                {
                    let doubt =
                        "In double quotes, \\n is a line break and \\t a tab. For a path, double each backslash.";
                    self.needs.doubts.push(Error::new(span, doubt));
                }
                Ok(Term::literal(self.scope.text_type(Some(text.encode_utf16().count())), &**text, span))
            }
            Form::Boolean(flag) => Ok(Term::literal(Type::Boolean, *flag, span)),
            Form::Null(kind) => Ok(Term::null(*kind, span)),
            Form::Column { source, name } => self.column(source.as_deref(), name, span),
            Form::Parameter(name) => self.parameter(name, span),
            Form::Macro(name) => self.member(name, span),
            Form::Fold(fold, parts) => self.fold(*fold, parts, span),
            Form::Call(name, parts) => functions::call(self, name, parts, span),
            Form::Lookup(sort, name, parts) => self.call_node(sort, name, parts, span),
            Form::Apply(operator, parts) => {
                let terms = parts.iter().map(|part| self.term(part)).collect::<Result<Vec<_>, _>>()?;
                self.vet(*operator, parts, &terms, span)?;
                self.apply(*operator, terms, span)
            }
        })
    }

    /// What only SSIS refuses, and what a spreadsheet would do otherwise.
    fn vet(&mut self, operator: Operator, parts: &[Syntax], terms: &[Term], span: &Range<usize>) -> Result<(), Error> {
        let is_paged_null =
            |part: &&Syntax| matches!(part.form, Form::Null(Type::Text { length: Some(_), code_page: Some(_) }));
        let has_blob = terms.iter().any(|term| term.kind.is_text_blob());
        let is_column_in_quotes =
            |part: &Syntax| matches!(&part.form, Form::Text(name) if self.setting.schema.get(name).is_some());
        let doubt = match (operator, self.scope.is_ssis()) {
            (Operator::Cast(to), true) if terms[0].kind.has_other_code_page(to) => {
                return Err(Error::of_types(span, "To change the code page, cast to DT_WSTR first."));
            }
            (Operator::Cast(to), true) => match terms[0].kind.length().zip(to.length()) {
                Some((from, to)) if from > to && terms[0].constant.is_none() => {
                    &format!("This casts text of up to {from} characters to {to}, so it may be cut.")
                }
                _ => return Ok(()),
            },
            (Operator::Compare(comparison), true) if has_blob && comparison.needs_order() => {
                return Err(Error::of_types(span, "DT_TEXT and DT_NTEXT have no order. Cast to DT_WSTR first."));
            }
            (_, true) => {
                let refusal =
                    |part: &Syntax| Err(Error::new(&part.span, "Inside an expression, write NULL(DT_WSTR,n) instead."));
                return parts.iter().find(is_paged_null).map_or(Ok(()), refusal);
            }
            (Operator::Bitwise(Bitwise::Xor), _) => {
                "^ combines the bits of two integers. For a power use POWER(a, b); if bits are meant, BITXOR(a, b) says so."
            }
            (Operator::Bitwise(Bitwise::And), _)
                if !self.joins_text(terms) && terms.iter().all(|term| term.constant.is_none()) =>
            {
                "& combines the bits of two integers. To join them use CONCAT(a, b); if bits are meant, BITAND(a, b) says so."
            }
            (Operator::Compare(Comparison::Equal | Comparison::Unequal), _)
                if parts.iter().any(|part| part.form == Form::Null(Type::Empty)) =>
            {
                "A comparison with NULL is never true. Write IS NULL or IS NOT NULL."
            }
            (Operator::Compare(_) | Operator::In | Operator::Like, _)
                if is_column_in_quotes(&parts[0]) && terms.iter().all(|term| term.constant.is_some()) =>
            {
                "In quotes this is text, so every row gives the same. A column's name goes in [brackets]."
            }
            _ => return Ok(()),
        };
        self.needs.doubts.push(Error::new(span, doubt));
        Ok(())
    }

    /// A spreadsheet's `&`. It binds more loosely than `=`, so beside a condition it would join the wrong things.
    fn joins_text(&self, terms: &[Term]) -> bool {
        let has = |wanted: fn(Type) -> bool| terms.iter().any(|term| wanted(term.kind));
        !self.scope.is_ssis() && has(Type::is_text) && !has(|kind| kind == Type::Boolean)
    }

    pub fn apply(&self, operator: Operator, mut terms: Vec<Term>, span: &Range<usize>) -> Result<Term, Error> {
        let scope = self.scope;
        match operator {
            Operator::Cast(to) => terms.remove(0).cast(to, scope.cast_rules(), span),
            Operator::Negate => arithmetic::negate(operands(terms, span)?, span),
            Operator::Complement => arithmetic::complement(operands(terms, span)?, span),
            Operator::Arithmetic(operation) => arithmetic::binary(operation, operands(terms, span)?, scope, span),
            Operator::Bitwise(Bitwise::And) if self.joins_text(&terms) => Ok(functions::concat(terms, span)),
            Operator::Bitwise(operation) => arithmetic::bitwise(operation, operands(terms, span)?, span),
            Operator::Compare(comparison) => compare::binary(comparison, terms, scope, span),
            Operator::In => compare::within(terms, scope, span),
            Operator::Between => compare::between(terms, scope, span),
            Operator::Like => functions::like(terms, scope, span),
            Operator::IsNull => Ok(functions::is_null(terms, span)),
            Operator::Not => logic::not(operands(terms, span)?, span),
            Operator::And | Operator::Or => logic::connect(operator == Operator::Or, terms, span),
            Operator::Choose if scope.is_ssis() => logic::choose(Tests::KnownConditions, terms, scope, span),
            Operator::Choose | Operator::Case => logic::choose(Tests::Conditions, terms, scope, span),
            Operator::Switch => logic::choose(Tests::Values, terms, scope, span),
        }
    }

    pub fn column(&mut self, source: Option<&str>, name: &str, span: &Range<usize>) -> Result<Term, Error> {
        let Setting { schema, carried, .. } = self.setting;
        let whole = source.map_or_else(|| name.to_owned(), |source| format!("{source}.{name}"));
        let mut variables =
            carried.iter().enumerate().filter_map(|(number, variable)| Some((number, variable.as_ref()?)));
        if let Some((number, (_, kind))) = variables.find(|(_, (name, _))| **name == whole) {
            self.needs.carried.push(number);
            return Ok(Term::carried(number, *kind, span));
        }
        // In SSIS the part before the dot names the component that the column came from.
        let Some(field) = schema.get(&whole).or_else(|| schema.get(name).filter(|_| self.scope.is_ssis())) else {
            return match functions::without_brackets(&whole) {
                Some(function) => functions::call(self, function, &[], span),
                None if let Some(code) = functions::code_named(&whole) => Ok(Term::literal(Type::INTEGER, code, span)),
                None => Err(self.unknown_column(&whole, span)),
            };
        };
        if let Some(term) = self.column_of_group(field, span)? {
            return Ok(term);
        }
        self.needs.columns.insert(field.name.clone());
        Ok(Term::column(physical_name(&field.name), field.kind, span))
    }

    fn unknown_column(&self, name: &str, span: &Range<usize>) -> Error {
        let Setting { schema, carried, macros, .. } = self.setting;
        let error = Error::new(span, format!("There is no column \"{name}\"."));
        let names = schema.names().chain(carried.iter().flatten().map(|(name, _)| &**name));
        let near = closest(name, names.clone());
        let instead =
            |what: &str, text: String| error.clone().replacing(&format!("For the {what}, write {text}."), text);
        if self.scope.parameters.iter().any(|(parameter, _)| parameter == name) {
            instead("parameter", format!("@{}", spell_column(name)))
        } else if macros.iter().any(|known| known.name == name) {
            instead("macro", format!("%{name}%"))
        } else if near.is_none_or(|near| !near.eq_ignore_ascii_case(name))
            && functions::named(name).any(|function| function.arity().1 == 0)
        {
            instead("function", format!("{}()", name.to_uppercase()))
        } else if let Some(near) = near {
            error.replacing(&format!("Did you mean \"{near}\"?"), spell_column(near))
        } else {
            let quotes = if schema.fields().len() == 0 || name.starts_with(char::is_uppercase) {
                " Text goes in quotes."
            } else {
                ""
            };
            Error::new(span, format!("{}{quotes}{}", error.message, suggest(name, names)))
        }
    }

    fn parameter(&mut self, written: &str, span: &Range<usize>) -> Result<Term, Error> {
        let name = super::tokens::parameter_name(written);
        self.needs.parameters = true;
        let known = &self.scope.parameters;
        if let Some((_, value)) = known.iter().find(|(parameter, _)| parameter == name) {
            return Ok(Term::constant(value.clone(), span));
        }
        let system = written.strip_prefix("System::");
        if let Some((kind, value)) = self.scope.system_variable(system.unwrap_or(written)) {
            return Ok(Term::literal(kind, value, span));
        }
        let names = known.iter().map(|(parameter, _)| parameter.as_str());
        let advice = system.map_or_else(|| suggest(name, names.clone()), |name| suggest(name, Scope::SYSTEM));
        let error = Error::new(span, format!("There is no parameter \"{name}\".{advice}"));
        Err(match closest(name, names) {
            Some(near) => error.replacing("", format!("@{}", spell_column(near))),
            None => error,
        })
    }
}

pub fn operands<const N: usize>(terms: Vec<Term>, span: &Range<usize>) -> Result<[Term; N], Error> {
    terms.try_into().map_err(|_| Error::new(span, "A value is missing here."))
}
