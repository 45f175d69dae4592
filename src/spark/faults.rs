//! Row errors as conditions in SQL, and what `on_error` and `on_truncation` make of them.
//!
//! No SQL of a job raises an error by itself, since Spark would decide which rows to compute it for.

use super::select::{all, any, case, unless};
use super::settings::Handling;
use super::spelling::text;
use crate::values::code;

/// All three parts are SQL.
#[derive(Clone)]
pub struct Fault {
    pub when: String,
    pub code: String,
    pub message: String,
}

impl Fault {
    /// In the message, each `{}` stands for the next of `texts`, which are SQL.
    pub fn new(when: String, code: i32, message: &str, texts: &[String]) -> Self {
        let words = message.split("{}").map(|words| Some(text(words)).filter(|_| !words.is_empty()));
        let texts = texts.iter().cloned().map(Some).chain([None]);
        let message = match &Vec::from_iter(words.zip(texts).flat_map(<[_; 2]>::from).flatten())[..] {
            [only] => only.clone(),
            parts => format!("concat_ws('', {})", parts.join(", ")),
        };
        Self { when, code: code.to_string(), message }
    }

    pub fn only_where(self, is_reached: &str) -> Self {
        Self { when: all([is_reached.to_owned(), self.when]), ..self }
    }

    pub fn is_truncation(&self) -> bool {
        self.code == code::TRUNCATED.to_string()
    }

    pub fn is_abort(&self) -> bool {
        self.code == code::ABORTED.to_string()
    }
}

/// True where a value has an error, and so counts as NULL.
pub fn has_error(faults: &[Fault]) -> String {
    any(faults.iter().filter(|fault| !fault.is_truncation()).map(|fault| fault.when.clone()))
}

/// The faults of one step, in the order in which Flumen finds them in a row.
#[derive(Clone, Default)]
pub struct Verdict {
    /// With each, its column and its fate.
    faults: Vec<(Fault, Option<String>, String)>,
    notes: Vec<(String, String)>,
}

impl Verdict {
    pub fn add(&mut self, faults: &[Fault], column: Option<&str>, handling: Handling) {
        for (at, fault) in faults.iter().enumerate() {
            let fate = match () {
                _ if fault.is_abort() => "fail",
                _ if fault.is_truncation() => handling.on_truncation,
                _ => handling.on_error,
            };
            // A value ends at its first error.
            let is_hidden = fault.is_abort() || fault.is_truncation() && handling.on_error == "ignore";
            let fault = fault.clone().only_where(&unless(&has_error(&faults[..at * usize::from(is_hidden)])));
            if fate == "ignore" {
                let what = if fault.is_truncation() { "had a value cut" } else { "had an error" };
                let place = column.map(|column| format!(" in \"{column}\"")).unwrap_or_default();
                self.note(format!("{what}{place}, which the setting \"ignore\" passed over"), fault.when);
            } else {
                self.faults.push((fault, column.map(str::to_owned), fate.to_owned()));
            }
        }
    }

    /// Has the job tell how many rows meet a condition, as in "3 rows had an error".
    pub fn note(&mut self, what: String, condition: String) {
        match self.notes.iter_mut().find(|(known, _)| *known == what) {
            Some((_, known)) => *known = any([known.clone(), condition]),
            None => self.notes.push((what, condition)),
        }
    }

    pub fn notes(&self) -> &[(String, String)] {
        &self.notes
    }

    pub fn is_empty(&self) -> bool {
        self.faults.is_empty() && self.notes.is_empty()
    }

    /// What stops the job at a row, or NULL.
    pub fn failure(&self) -> Option<String> {
        let last = self.faults.iter().rposition(|(.., fate)| fate == "fail")?;
        let (aborts, others): (Vec<_>, Vec<_>) = self.faults[..=last].iter().partition(|(fault, ..)| fault.is_abort());
        let branches = aborts.into_iter().chain(others).map(|(fault, column, fate)| {
            let place = text(&column.as_ref().map_or(": ".to_owned(), |column| format!(", column \"{column}\": ")));
            let failure = if fate == "fail" { format!("{place} || {}", fault.message) } else { "NULL".to_owned() };
            (fault.when.clone(), failure)
        });
        Some(case(branches, None))
    }

    /// Why a row leaves for `errors`, or NULL.
    pub fn reason(&self) -> Option<String> {
        let redirected = self.faults.iter().filter(|(.., fate)| fate == "redirect");
        let branches = Vec::from_iter(redirected.map(|(Fault { when, code, message }, column, _)| {
            let column = column.as_deref().map_or("string(NULL)".to_owned(), text);
            (when.clone(), format!("struct(bigint({code}) AS code, {column} AS place, {message} AS message)"))
        }));
        (!branches.is_empty()).then(|| case(branches, None))
    }
}
