//! Conditions that are chosen rather than typed: a column, a test and a value. They are stored as an expression.

use crate::expression::syntax::{Form, Operator, Syntax};
use crate::expression::{Dialect, parse, print, spell_column};
use crate::values::{Schema, Type, convert, format::Cells, parse::number};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Is,
    IsNot,
    Above,
    AtLeast,
    Below,
    AtMost,
    Contains,
    Lacks,
    StartsWith,
    EndsWith,
    IsEmpty,
    IsFilled,
    IsNull,
    IsNotNull,
}

/// Each test, its name and its expression, in which `#` is the column and `?` the value.
/// A test that excludes a value keeps the rows that have none.
const TESTS: [(Test, &str, &str); 14] = [
    (Test::Is, "is", "# == ?"),
    (Test::IsNot, "is not", "ISNULL(#) || # != ?"),
    (Test::Above, "above", "# > ?"),
    (Test::AtLeast, "at least", "# >= ?"),
    (Test::Below, "below", "# < ?"),
    (Test::AtMost, "at most", "# <= ?"),
    (Test::Contains, "contains", "CONTAINS(LOWER(#), LOWER(?))"),
    (Test::Lacks, "does not contain", "ISNULL(#) || !CONTAINS(LOWER(#), LOWER(?))"),
    (Test::StartsWith, "starts with", "STARTS_WITH(LOWER(#), LOWER(?))"),
    (Test::EndsWith, "ends with", "ENDS_WITH(LOWER(#), LOWER(?))"),
    (Test::IsEmpty, "is empty", "ISBLANK(#)"),
    (Test::IsFilled, "is not empty", "!ISBLANK(#)"),
    (Test::IsNull, "is NULL", "ISNULL(#)"),
    (Test::IsNotNull, "is not NULL", "!ISNULL(#)"),
];

impl Test {
    /// Those that make sense for a type.
    pub fn all_for(kind: Type) -> impl Iterator<Item = Self> {
        use Test::*;
        TESTS.into_iter().map(|(test, ..)| test).filter(move |test| match test {
            Is | IsNot => !matches!(kind, Type::Binary { .. }),
            Above | AtLeast | Below | AtMost => kind.is_number() || kind.is_temporal() || kind.is_text(),
            Contains | Lacks | StartsWith | EndsWith | IsNull | IsNotNull => kind.is_text(),
            IsEmpty | IsFilled => true,
        })
    }

    pub fn name(self) -> &'static str {
        TESTS[self as usize].1
    }

    pub fn takes_value(self) -> bool {
        TESTS[self as usize].2.contains('?')
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub column: String,
    pub test: Test,
    pub value: String,
}

/// A value as an expression spells it, or why the text is no value of this type.
pub fn literal(text: &str, kind: Type, dialect: Dialect) -> Result<String, String> {
    let of = |form| print(&Syntax { form, span: 0..0, depth: 0 }, dialect);
    // A limit may have more places than its column.
    let takes_number = kind == Type::Empty || (kind.is_number() && kind != Type::Single);
    if takes_number && number(text.trim()).is_some() && parse(text, dialect).is_ok() {
        return Ok(text.trim().to_owned());
    }
    if kind.is_text() || kind == Type::Empty {
        return Ok(of(Form::Text(text.to_owned())));
    }
    let value = convert::single(text, kind).map_err(|why| format!("This cannot be used: {why}."))?;
    let text = Cells::new(&value).ok().and_then(|cells| cells.text(0)).unwrap_or_default();
    Ok(match kind {
        Type::Boolean => text.to_uppercase(),
        _ => of(Form::Apply(Operator::Cast(kind), vec![Syntax { form: Form::Text(text), span: 0..0, depth: 0 }])),
    })
}

impl Rule {
    pub fn new(column: &str, test: Test, value: &str) -> Self {
        Self { column: column.to_owned(), test, value: value.to_owned() }
    }

    /// The same rule with a test and a value that its column's type allows.
    pub fn fitted(mut self, kind: Type) -> Self {
        self.test = Test::all_for(kind).find(|test| *test == self.test).unwrap_or(Test::IsFilled);
        let today = chrono::Local::now().date_naive().to_string();
        let fits = |text: &&str| literal(text, kind, Dialect::Default).is_ok();
        let usual = if kind.is_temporal() { [&*today, "12:00:00"] } else { ["0", "true"] };
        let value = [&*self.value].into_iter().chain(usual).find(fits).unwrap_or_default().to_owned();
        Self { value, ..self }
    }

    pub fn text(&self, schema: &Schema, dialect: Dialect) -> Result<String, String> {
        let kind = schema.get(&self.column).map_or(Type::Empty, |field| field.kind);
        let value = if self.test.takes_value() { literal(&self.value, kind, dialect)? } else { String::new() };
        Ok(filled(self.test, &spell_column(&self.column), &value))
    }

    fn read(syntax: &Syntax, dialect: Dialect) -> Option<Self> {
        let column = syntax.walk().find_map(|part| match &part.form {
            Form::Column { source: None, name } => Some(name),
            _ => None,
        })?;
        let value = syntax.walk().find_map(|part| Some((value_in(part)?, print(part, dialect))));
        let (value, spelt) = value.unwrap_or_default();
        let is_it =
            |test: &Test| parse(&filled(*test, &spell_column(column), &spelt), dialect).is_ok_and(|own| own == *syntax);
        Some(Self { column: column.clone(), test: TESTS.into_iter().map(|(test, ..)| test).find(is_it)?, value })
    }
}

fn filled(test: Test, column: &str, value: &str) -> String {
    let part = |letter| match letter {
        '#' => column.to_owned(),
        '?' => value.to_owned(),
        other => String::from(other),
    };
    TESTS[test as usize].2.chars().map(part).collect()
}

fn value_in(syntax: &Syntax) -> Option<String> {
    match (&syntax.form, syntax.form.parts().first().map(|inner| &inner.form)) {
        (Form::Number(text) | Form::Text(text), _) | (Form::Apply(Operator::Cast(_), _), Some(Form::Text(text))) => {
            Some(text.clone())
        }
        (Form::Apply(Operator::Negate, _), Some(Form::Number(text))) => Some(format!("-{text}")),
        (Form::Boolean(flag), _) => Some(flag.to_string()),
        _ => None,
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rules {
    pub rules: Vec<Rule>,
    /// One of them is enough. Otherwise all must hold.
    pub any: bool,
}

impl Rules {
    /// `None` if the expression says more than rules can, or has a comment that they would lose.
    pub fn read(text: &str, dialect: Dialect) -> Option<Self> {
        use crate::expression::assist::{Piece, pieces};
        if text.trim().is_empty() {
            return Some(Self::default());
        }
        let has_comment = pieces(text, dialect).iter().any(|(piece, _)| *piece == Piece::Comment);
        let tree = parse(text, dialect).ok().filter(|_| !has_comment)?;
        let any = matches!(tree.form, Form::Apply(Operator::Or, _));
        let (mut rules, mut open) = (Vec::new(), vec![&tree]);
        while let Some(part) = open.pop() {
            match (Rule::read(part, dialect), &part.form) {
                (Some(rule), _) => rules.push(rule),
                (_, Form::Apply(Operator::Or, parts)) if any => open.extend(parts.iter().rev()),
                (_, Form::Apply(Operator::And, parts)) if !any => open.extend(parts.iter().rev()),
                _ => return None,
            }
        }
        Some(Self { any: any && rules.len() > 1, rules })
    }

    pub fn in_words(&self) -> String {
        let words =
            |Rule { column, test, value }: &Rule| format!("{column} {} {value}", test.name()).trim_end().to_owned();
        self.rules.iter().map(words).collect::<Vec<_>>().join(if self.any { " or " } else { " and " })
    }

    pub fn text(&self, schema: &Schema, dialect: Dialect) -> Result<String, String> {
        let each = self.rules.iter().map(|rule| Ok(format!("({})", rule.text(schema, dialect)?)));
        let text = each.collect::<Result<Vec<_>, String>>()?.join(if self.any { " || " } else { " && " });
        match parse(&text, dialect) {
            _ if self.rules.is_empty() => Ok(text),
            Ok(tree) => Ok(print(&tree, dialect)),
            Err(error) => Err(error.diagnostic(crate::diagnostic::Severity::Error, &text).message),
        }
    }
}

/// The filter and the order that the grid applies by itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    pub filter: Rules,
    /// Each column, and whether it descends.
    pub order: Vec<(String, bool)>,
}

impl View {
    pub fn is_plain(&self) -> bool {
        self.filter.rules.is_empty() && self.order.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::expression::{Formula, Scope};
    use crate::values::Field;

    const COLUMNS: [(&str, Type); 5] =
        [("name", Type::TEXT), ("a #?", Type::INTEGER), ("not", Type::Date), ("on", Type::Boolean), ("f", Type::Float)];

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn rules_compile_and_read_back(
            chosen in prop::collection::vec((0..COLUMNS.len(), 0..TESTS.len(), "-?[1-9]\\.5|2024-02-29|false|[a-c#?'\"\\\\ \n]{0,4}"), 1..4),
            any: bool,
            dialect in prop::sample::select(&[Dialect::Default, Dialect::Ssis][..]),
        ) {
            let schema: Schema = COLUMNS.iter().map(|(name, kind)| Field::new(*name, *kind)).collect();
            let rule = |(column, test, value): &(usize, usize, String)| {
                Rule::new(COLUMNS[*column].0, TESTS[*test].0, value).fitted(COLUMNS[*column].1)
            };
            let rules = Rules { rules: chosen.iter().map(rule).collect(), any };
            let text = rules.text(&schema, dialect).map_err(TestCaseError::fail)?;
            prop_assert!(Formula::compile(&text, &schema, &Scope::new(dialect)).is_ok(), "{}", text);
            prop_assert_eq!(Rules::read(&text, dialect).map(|read| read.text(&schema, dialect)), Some(Ok(text)));
        }
    }
}
