//! Walks a syntax tree, resolves its names, and has each operator check its types.

use std::ops::Range;

use super::syntax::{Form, Operator, Syntax};
use super::term::Term;
use super::{Error, Scope, arithmetic, compare, functions, logic};
use crate::spelling::suggest;
use crate::values::decimal::MAX_DIGITS;
use crate::values::{Cell, Places, Schema, Type, Values, Width, convert};

pub struct Compiler<'a> {
    pub schema: &'a Schema,
    pub scope: &'a Scope,
    pub columns: Vec<String>,
}

impl Compiler<'_> {
    pub fn term(&mut self, syntax: &Syntax) -> Result<Term, Error> {
        let mut terms = Vec::new();
        if let Form::Apply(_, parts) | Form::Call(_, parts) = &syntax.form {
            for part in parts {
                terms.push(self.term(part)?);
            }
        }
        self.combine(syntax, terms)
    }

    fn combine(&mut self, syntax: &Syntax, terms: Vec<Term>) -> Result<Term, Error> {
        let span = &syntax.span;
        match &syntax.form {
            Form::Number(text) => number(text, self.scope.is_ssis())
                .map(|value| Term::constant(value, span.clone()))
                .map_err(|message| Error::new(span, message)),
            Form::Text(text) => literal(Type::TEXT, text.as_str(), span),
            Form::Boolean(flag) => literal(Type::Boolean, *flag, span),
            Form::Null(kind) => Ok(Term::null(*kind, span.clone())),
            Form::Column { source, name } => self.column(source.as_deref(), name, span),
            Form::Parameter(name) => self.parameter(name, span),
            Form::Call(name, _) => functions::call(name, terms, self.scope, span),
            Form::Apply(Operator::Cast(to), _) => {
                let [value] = operands(terms, span)?;
                value.cast(*to, self.scope.cast_rules(), span)
            }
            Form::Apply(operator, parts) => {
                let paged_null =
                    |part: &&Syntax| matches!(part.form, Form::Null(Type::Text { code_page: Some(_), .. }));
                match parts.iter().find(paged_null).filter(|_| self.scope.is_ssis()) {
                    Some(part) => Err(Error::new(&part.span, "Inside an expression, write NULL(DT_WSTR,n) instead.")),
                    None => self.apply(*operator, terms, span),
                }
            }
        }
    }

    fn apply(&self, operator: Operator, terms: Vec<Term>, span: &Range<usize>) -> Result<Term, Error> {
        let scope = self.scope;
        match operator {
            Operator::Negate => arithmetic::negate(operands(terms, span)?, span),
            Operator::Complement => arithmetic::complement(operands(terms, span)?, span),
            Operator::Arithmetic(operation) => arithmetic::binary(operation, operands(terms, span)?, scope, span),
            Operator::Bitwise(operation) => arithmetic::bitwise(operation, operands(terms, span)?, span),
            Operator::Compare(comparison) => compare::binary(comparison, operands(terms, span)?, scope, span),
            Operator::In => compare::within(terms, scope, span),
            Operator::Between => compare::between(terms, scope, span),
            Operator::Like => compare::like(operands(terms, span)?, span),
            Operator::Not => logic::not(operands(terms, span)?, span),
            Operator::And | Operator::Or => logic::connect(operator == Operator::Or, operands(terms, span)?, span),
            _ => logic::choose(operator == Operator::Switch, terms, scope, span),
        }
    }

    fn column(&mut self, source: Option<&str>, name: &str, span: &Range<usize>) -> Result<Term, Error> {
        let whole = source.map_or_else(|| name.to_owned(), |source| format!("{source}.{name}"));
        // In SSIS the part before the dot names the component that the column came from.
        let field = self.schema.get(&whole).or_else(|| self.schema.get(name).filter(|_| self.scope.is_ssis()));
        let Some(field) = field.cloned() else {
            let advice = match self.scope.parameters.iter().any(|(parameter, _)| *parameter == whole) {
                true => format!(" For the parameter, write @{whole}."),
                false if self.schema.fields().len() == 0 => " Text goes in quotes.".to_owned(),
                false => suggest(&whole, self.schema.names()),
            };
            return Err(Error::new(span, format!("There is no column \"{whole}\".{advice}")));
        };
        if !self.columns.contains(&field.name) {
            self.columns.push(field.name.clone());
        }
        Ok(Term::new(field.kind, span.clone(), move |batch| Ok(Values::of(batch, &field)?.into())))
    }

    fn parameter(&self, written: &str, span: &Range<usize>) -> Result<Term, Error> {
        let name = super::tokens::parameter_name(written);
        let known = &self.scope.parameters;
        match known.iter().find(|(parameter, _)| parameter == name) {
            Some((_, value)) => Ok(Term::constant(value.clone(), span.clone())),
            None => {
                let advice = suggest(name, known.iter().map(|(parameter, _)| parameter.as_str()));
                Err(Error::new(span, format!("There is no parameter \"{name}\".{advice}")))
            }
        }
    }
}

fn operands<const N: usize>(terms: Vec<Term>, span: &Range<usize>) -> Result<[Term; N], Error> {
    terms.try_into().map_err(|_| Error::new(span, "A value is missing here."))
}

pub fn literal(kind: Type, cell: impl Cell, span: &Range<usize>) -> Result<Term, Error> {
    let value = Values::from_cells(kind, std::iter::once(Some(cell)));
    value.map(|value| Term::constant(value, span.clone())).map_err(|error| Error::new(span, error.to_string()))
}

/// The value of a number as written, in lower case. Its suffix and the dialect give its type.
fn number(text: &str, ssis: bool) -> Result<Values, String> {
    let hexadecimal = text.strip_prefix("0x");
    let body = hexadecimal.unwrap_or(text).trim_end_matches(if hexadecimal.is_some() {
        &['u', 'l'][..]
    } else {
        &['u', 'l', 'f']
    });
    let suffix = &text[text.len() - (hexadecimal.unwrap_or(text).len() - body.len())..];
    let bad = || format!("{text} is not a number. Put a column name that starts with a digit in [brackets].");
    let body = match hexadecimal {
        Some(_) => u64::from_str_radix(body, 16).map_err(|_| bad())?.to_string(),
        None => crate::values::parse::number(body).map(|_| body.to_owned()).ok_or_else(bad)?,
    };
    let (whole, fraction) = body.split_once('.').unwrap_or((&body, ""));
    let exact = || match (whole.trim_start_matches('0').len(), fraction.len()) {
        (whole, scale) if whole + scale <= MAX_DIGITS.into() => {
            Ok(Type::decimal(whole as u8, scale as u8, Places::Fixed))
        }
        _ => Err(format!("{text} has more than the {MAX_DIGITS} digits that a decimal holds.")),
    };
    let kind = match (body.contains(['.', 'e']), suffix) {
        (_, "f") => Type::Single,
        (true, "l") => Type::Float,
        (true, "") if body.contains('e') => Type::Float,
        (true, "") => exact()?,
        (false, "") if ssis => Type::Integer(Width::I4),
        (false, "") if body.parse::<i64>().is_err() => exact()?,
        (false, "" | "l") => Type::INTEGER,
        (false, "u") => Type::Integer(Width { bytes: if ssis { 4 } else { 8 }, signed: false }),
        (false, "ul" | "lu") => Type::Integer(Width::UI8),
        _ => return Err(bad()),
    };
    convert::single(&body, kind).map_err(|_| match kind {
        Type::Integer(Width::I4) => format!("{text} is too large for DT_I4. Write {text}L."),
        _ => format!("{text} is out of range for {kind}."),
    })
}
