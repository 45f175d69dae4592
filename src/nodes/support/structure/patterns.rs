//! Grok patterns, and those of the logs that everyone has.

use std::sync::LazyLock;

use grok::Grok;

use super::{Column, Layout};
use crate::nodes::support::typing::Typed;

/// These need no backtracking. A dash stands for no value.
const WEB_SERVER: [&str; 1] = [concat!(
    r#"(?<client>\S+) (?:-|(?<identity>\S+)) (?:-|(?<user>\S+)) \[(?<time>[^\]]+)\] "#,
    r#""(?:(?<method>[A-Z]+) (?<request>(?:[^\s"\\]|\\.)+)(?: (?<protocol>HTTP/[0-9.]+))?|-|(?<odd_request>(?:[^"\\]|\\.)*))" "#,
    r#"(?<status>[0-9]{3}) (?:-|(?<bytes>[0-9]+))"#,
    r#"(?: "(?:-|(?<referrer>(?:[^"\\]|\\.)*))" "(?:-|(?<agent>(?:[^"\\]|\\.)*))")?(?: (?<rest>[^\n]+))?"#,
)];
const SYSLOG: [&str; 2] = [
    concat!(
        r"(?:<(?<priority>[0-9]{1,3})>)?(?<time>[A-Z][a-z]{2} [ 0-9]?[0-9] [0-9:]{8}|[0-9]{4}-[0-9-]{5}T\S+) ",
        r"(?<host>\S+) (?<program>[^\s:\[]+)(?:\[(?<pid>[^\]\s]+)\])?: ?(?<message>.*)",
    ),
    concat!(
        r"<(?<priority>[0-9]{1,3})>1 (?:-|(?<time>\S+)) (?:-|(?<host>\S+)) (?:-|(?<program>\S+)) (?:-|(?<pid>\S+)) ",
        r"(?:-|(?<message_id>\S+)) (?:-|(?<data>(?:\[(?:[^\]\\]|\\.)*\])+))(?: (?<message>.*))?",
    ),
];
pub const WEB_TIME: &str = "%d/%b/%Y:%H:%M:%S %z";

/// The patterns of a layout that has its own, and its columns that are no text.
pub fn preset(layout: Layout) -> Option<(&'static [&'static str], Vec<Column>)> {
    let typed = |name: &str, kind: &str, format: Option<&str>| Column {
        name: name.to_owned(),
        typed: Typed { kind: Some(kind.to_owned().into()), format: format.map(str::to_owned) },
        ..Column::default()
    };
    let whole = |name| typed(name, "integer", None);
    match layout {
        Layout::WebServer => {
            Some((&WEB_SERVER, vec![typed("time", "datetime_offset", Some(WEB_TIME)), whole("status"), whole("bytes")]))
        }
        Layout::Syslog => Some((&SYSLOG, vec![whole("priority")])),
        _ => None,
    }
}

/// Grok numbers the second use of a name, as in `port[1]`.
fn bare(name: &str) -> &str {
    name.strip_suffix(']')
        .and_then(|own| own.rsplit_once('['))
        .filter(|(_, at)| at.parse::<u32>().is_ok())
        .map_or(name, |own| own.0)
}

pub struct Pattern(grok::Pattern);

impl Pattern {
    /// One that must fit a whole record, or else only its start.
    pub fn new(text: &str, is_whole: bool) -> Result<Self, String> {
        static GROK: LazyLock<Grok> = LazyLock::new(Grok::default);
        let anchored = format!(r"(?s)\A(?:{text}){}", if is_whole { r"\s*\z" } else { "" });
        GROK.compile(&anchored, true).map(Self).map_err(|error| match error {
            grok::Error::DefinitionNotFound(name) => {
                let advice = crate::spelling::suggest(&name, grok::patterns().iter().map(|(own, _)| *own));
                format!("There is no grok pattern {name}.{advice}")
            }
            grok::Error::RegexCompilationFailed(_) => {
                "This is no regular expression. Look at its brackets and backslashes.".to_owned()
            }
            _ => "This is no grok pattern. A part of one is written like %{INT:ms}.".to_owned(),
        })
    }

    /// Its columns in the order of `text`, each with the type that it names. Those of inner patterns come last.
    pub fn columns(&self, text: &str) -> Vec<(&str, Option<&str>)> {
        let place = |name: &str| {
            let spellings = [format!(":{name}}}"), format!(":{name}:"), format!("<{name}>")];
            spellings.iter().filter_map(|own| text.find(own)).min().unwrap_or(usize::MAX)
        };
        let mut columns: Vec<_> = self.0.capture_names().map(|name| (bare(name), self.0.get_extract(name))).collect();
        columns.sort_by_cached_key(|(name, _)| place(name));
        columns
    }

    pub fn fits(&self, text: &str) -> bool {
        self.0.match_against(text).is_some()
    }

    pub fn pairs(&self, record: &str) -> Option<Vec<(String, Option<String>)>> {
        let found = self.0.match_against(record)?;
        Some(found.iter().map(|(name, value)| (bare(name).to_owned(), Some(value.to_owned()))).collect())
    }
}
