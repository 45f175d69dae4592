//! A line of a crontab. Cron reads it first, and then `sh` does.

use chrono::Timelike;

use super::{Repeat, Schedule};
use crate::paths::HOME_VARIABLE;

/// Debian's `crontab` refuses a longer command.
const MOST_BYTES: usize = 998;
/// A line cannot hold a line break, and `$(…)` would drop one from its end. So a variable holds it.
const DEFINE_BREAK: &str = r#"eval "$(printf "LF='\n'")"; "#;

impl Schedule {
    /// The error says why cron cannot run it.
    pub fn cron_entry(&self) -> Result<String, String> {
        let words = [vec![self.program.clone()], self.arguments()].concat();
        let holds = |sign| words.iter().chain([&self.log, &self.home]).any(|text| text.contains(sign));
        if holds('\0') {
            return Err("A path or a value holds the character U+0000, which no program can be given.".to_owned());
        }
        let mut parts: Vec<String> = words.iter().map(|text| word(text)).collect();
        if !self.home.is_empty() {
            parts.insert(0, format!("{HOME_VARIABLE}={}", word(&self.home)));
        }
        parts.extend((!self.log.is_empty()).then(|| format!(">> {} 2>&1", word(&self.log))));
        let command = format!("{}{}", if holds('\n') { DEFINE_BREAK } else { "" }, parts.join(" "));
        if command.len() > MOST_BYTES {
            return Err(format!(
                "The command has {} bytes, and cron takes {MOST_BYTES}. Use shorter paths, or make long values the package's defaults.",
                command.len()
            ));
        }
        Ok(format!("{}{} {command}\n", self.reminder(), self.times()))
    }

    fn times(&self) -> String {
        let (minute, hour) = (self.start.minute(), self.start.hour());
        match self.repeat {
            Repeat::Minutes(step) => format!("*/{step} * * * *"),
            Repeat::Hourly => format!("{minute} * * * *"),
            Repeat::Daily => format!("{minute} {hour} * * *"),
            Repeat::Weekdays => format!("{minute} {hour} * * 1-5"),
            Repeat::Weekly(day) => format!("{minute} {hour} * * {}", day.num_days_from_sunday()),
            Repeat::Monthly(day) => format!("{minute} {hour} {day} * *"),
        }
    }
}

/// One word for `sh`, whether or not cron has taken the backslash from each `\%`.
fn word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|sign| sign.is_ascii_alphanumeric() || "_-./:=,@+".contains(sign)) {
        return text.to_owned();
    }
    let stands_alone = |sign: &char| matches!(sign, '\'' | '%') || sign.is_ascii_control();
    let signs: Vec<char> = text.chars().collect();
    // Some crons make one backslash of two, so no two may touch.
    let pieces = signs.chunk_by(|a, b| !stands_alone(a) && !stands_alone(b) && (*a, *b) != ('\\', '\\'));
    let spelt = |piece: &[char]| match piece {
        [sign @ ('\'' | '%')] => format!("\\{sign}"),
        ['\n'] => "\"$LF\"".to_owned(),
        [sign] if sign.is_ascii_control() => format!("\"$(printf '\\{:03o}')\"", u32::from(*sign)),
        plain => format!("'{}'", String::from_iter(plain)),
    };
    if text.is_empty() { "''".to_owned() } else { pieces.map(spelt).collect() }
}
