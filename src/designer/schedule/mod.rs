//! The entries that make cron or Windows' Task Scheduler run a package.

mod cron;
mod form;
mod task;

use chrono::{NaiveDateTime, Weekday};

pub(super) use form::ScheduleForm;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    /// From each full hour on. The number divides 60.
    Minutes(u8),
    Hourly,
    Daily,
    Weekdays,
    Weekly(Weekday),
    /// On a day that every month has.
    Monthly(u8),
}

/// Its paths are text, since they may be those of another system.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub repeat: Repeat,
    /// The time of day, and for Task Scheduler the first day that counts.
    pub start: NaiveDateTime,
    pub program: String,
    pub package: String,
    /// The parameters that are not left at their defaults.
    pub values: Vec<(String, String)>,
    /// In bytes, if it is not the default.
    pub memory: Option<usize>,
    /// Empty for none, as `log` and `home` can be.
    pub report: String,
    /// Only cron has a shell that can append to a file.
    pub log: String,
    /// Flumen's folder, where cron's bare environment would lead to another.
    pub home: String,
    /// The names of the environment variables that hold its passwords and secrets.
    pub variables: Vec<String>,
}

impl Schedule {
    fn arguments(&self) -> Vec<String> {
        let mut all = vec!["run".to_owned(), self.package.clone()];
        all.extend(self.values.iter().map(|(name, text)| format!("--set={name}={text}")));
        all.extend(self.memory.map(|bytes| format!("--memory={}MB", bytes >> 20)));
        all.extend((!self.report.is_empty()).then(|| format!("--report={}", self.report)));
        all
    }

    /// A line that cron and PowerShell both take as a comment, or nothing.
    fn reminder(&self) -> String {
        match self.variables.join(", ") {
            none if none.is_empty() => none,
            names => format!("# Needs these environment variables: {}\n", names.replace(char::is_control, " ")),
        }
    }
}
