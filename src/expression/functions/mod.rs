//! The functions. Each is declared once; checking, completion, help, the reference page and a test follow from that.

mod call;
mod choices;
mod codes;
mod conversions;
mod date_parts;
mod dates;
mod groups;
mod kept;
mod numbers;
mod patterns;
mod rounding;
mod searching;
mod texts;
mod totals;
mod units;
mod windows;
mod working_days;

use super::Error;
use super::term::Term;
pub(super) use call::call;
pub use call::elsewhere;
use call::{Call, Want};
pub(super) use choices::is_null;
pub use groups::{nests_totals, total_named};
pub use kept::{Kept, kept_parameters};
pub(super) use patterns::like;
pub(super) use texts::concat;
pub use units::{Length, Part};

pub struct Function {
    /// Its names, parted by `|`, and its arguments. Those in `[ ]` can be left out, and `...` repeats the last.
    form: &'static str,
    takes: &'static [Want],
    pub help: &'static str,
    /// Each is an expression, ` => `, and what it gives.
    examples: &'static [&'static str],
    build: fn(Call) -> Result<Term, Error>,
}

/// What an expression can see, and what a function needs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sight {
    #[default]
    OneRow,
    /// The examples give a value for each of [`EXAMPLE_ROWS`].
    OtherRows,
    /// In the examples, [`EXAMPLE_ROWS`] are one group.
    Groups,
}

/// The functions under one heading of the help.
pub struct Group {
    pub title: &'static str,
    pub about: &'static str,
    pub sight: Sight,
    tables: &'static [&'static [Function]],
}

/// The values of the column `x` in the examples that need rows. The parameter `@p` is 15 there.
pub const EXAMPLE_ROWS: [i64; 4] = [10, 20, 20, 40];

const fn group(title: &'static str, about: &'static str, tables: &'static [&'static [Function]]) -> Group {
    Group { title, about, sight: Sight::OneRow, tables }
}

pub const GROUPS: &[Group] = &[
    group("Choices and NULL", "An argument that a row does not reach cannot fail it.", &[choices::FUNCTIONS]),
    group("Text", "Positions start at 1, and letter case counts.", &[texts::FUNCTIONS, searching::FUNCTIONS]),
    group(
        "Regular expressions",
        "Patterns are Perl's, with look-around and back-references. Put them in single quotes, where a backslash is itself.",
        &[patterns::FUNCTIONS],
    ),
    group("Numbers", "", &[rounding::FUNCTIONS, numbers::FUNCTIONS, totals::ACROSS]),
    group(
        "Dates",
        "A date can be written as ISO text in quotes. Informatica's functions take a unit: YYYY, Q, MM, W, DD, HH, MI, SS, MS, US, NS, or its English name.",
        &[dates::FUNCTIONS, date_parts::FUNCTIONS, working_days::FUNCTIONS],
    ),
    group("Conversion", "Text that does not convert is a row error, never 0.", &[conversions::FUNCTIONS]),
    group("Hashes and codes", "Text is taken as UTF-8.", &[codes::FUNCTIONS]),
    Group {
        sight: Sight::OtherRows,
        ..group(
            "Other rows",
            "For a Derived Column. They follow its partitions and order, and the totals pass over NULL.",
            &[windows::FUNCTIONS, totals::DOWN],
        )
    },
    Group {
        sight: Sight::OtherRows,
        ..group(
            "For the next run",
            "For a Derived Column. If the run succeeds, the parameter starts the next one with this value. Until then, reading it gives its old value.",
            &[kept::FUNCTIONS],
        )
    },
    Group {
        sight: Sight::Groups,
        ..group(
            "Groups",
            "For an Aggregate. They pass over NULL, and over the rows that do not meet the condition.",
            &[groups::FUNCTIONS],
        )
    },
];

impl Group {
    pub fn functions(&self) -> impl Iterator<Item = &'static Function> + Clone {
        self.tables.iter().copied().flatten()
    }
}

pub fn all() -> impl Iterator<Item = &'static Function> + Clone {
    GROUPS.iter().flat_map(Group::functions)
}

/// The functions of this name. The types of the arguments decide between them.
pub fn named(name: &str) -> impl Iterator<Item = &'static Function> + Clone {
    all().filter(move |function| function.names().any(|known| known.eq_ignore_ascii_case(name)))
}

/// The name of the function that a bare word calls, unless a column has that name.
pub(super) fn without_brackets(word: &str) -> Option<&'static str> {
    ["SYSDATE", "SYSTIMESTAMP", "SESSSTARTTIME", "CURRENT_TIMESTAMP", "CURRENT_DATE"]
        .into_iter()
        .find(|name| name.eq_ignore_ascii_case(word))
}

impl Function {
    fn halves(&self) -> (&'static str, &'static str) {
        self.form.trim_end_matches(')').split_once('(').unwrap_or_default()
    }

    /// Its usual name comes first.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.halves().0.split('|')
    }

    pub fn name(&self) -> &'static str {
        self.names().next().unwrap_or_default()
    }

    pub fn arguments(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.halves().1.split(", ").filter(|argument| !argument.is_empty())
    }

    /// How it is written under one of its names.
    pub fn signature(&self, name: &str) -> String {
        format!("{name}({})", self.halves().1)
    }

    /// The fewest and the most arguments.
    pub fn arity(&self) -> (usize, usize) {
        let least = self.arguments().take_while(|argument| !argument.starts_with(['[', '.'])).count();
        (least, if self.form.contains("...") { usize::MAX } else { self.arguments().count() })
    }

    /// Each expression, with its result.
    pub fn examples(&self) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        self.examples.iter().filter_map(|example| example.rsplit_once(" => "))
    }
}

/// Informatica's names for what to do with a row, or with a transaction.
pub fn code_named(name: &str) -> Option<usize> {
    let lists = [
        "DD_INSERT DD_UPDATE DD_DELETE DD_REJECT",
        "TC_CONTINUE_TRANSACTION TC_COMMIT_BEFORE TC_COMMIT_AFTER TC_ROLLBACK_BEFORE TC_ROLLBACK_AFTER",
    ];
    lists.into_iter().find_map(|list| list.split(' ').position(|own| own.eq_ignore_ascii_case(name)))
}
