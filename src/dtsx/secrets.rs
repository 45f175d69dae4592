//! Keeps passwords out of what an import writes.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value as Json, json};

use super::Status;
use super::converter::Converter;
use super::draft::{Level, Node, UNCONVERTED};
use super::markup::Markup;
use crate::formats::xml::Element;
use crate::values::pattern;

pub const HIDDEN: &str = "***";
const WORDS: &str = concat!(
    r"pass(?:word|wd|wort|phrase)|pwd|secret|senha|contrase[nñ]a|kennwort|mot_?de_?passe",
    r"|(?:api|account|access)_?key|(?:access|auth|bearer)_?token"
);
/// A shorter value would be found in too many other words.
const SHORTEST: usize = 4;

/// Whether a variable or a property of this name holds a secret, and not the path or the name of one.
pub fn is_secret_name(name: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let owner = "db|sql|s?ftp|smtp|mail|server|oracle|user|admin|login|api|source|target|dest|prod|dev|test";
        pattern(&format!(
            r"(?i)(?:{WORDS}|(?:^|_|{owner})(?:pass|pw|token))(?:{owner}|key|str|string|text|value|[_\d])*$"
        ))
    });
    NAME.is_match(name)
}

/// What to hide is the second group of each form, and the first stands before it.
fn hide(text: &str, forms: &[Regex]) -> String {
    let hidden = |found: &Captures| {
        // As in `MustChangePassword = 'Y'`.
        if found[2].trim_start_matches("N'").trim_matches(['\'', '"']).len() < 2 {
            return found[0].to_owned();
        }
        let quotes = ["N'", "'", "\\\"", "\"", "&quot;"].into_iter().find(|quote| found[2].starts_with(quote));
        let (quotes, rest) = (quotes.unwrap_or_default(), &found[0][found[1].len() + found[2].len()..]);
        format!("{}{quotes}{HIDDEN}{}{rest}", &found[1], quotes.trim_start_matches('N'))
    };
    forms.iter().fold(text.to_owned(), |text, form| form.replace_all(&text, hidden).into_owned())
}

/// The values of a package's secrets, and the variables that hold them.
#[derive(Default)]
pub struct Secrets {
    values: Vec<String>,
    variables: HashSet<String>,
}

impl Secrets {
    /// Finds the variables that expressions make a password of, and the values that are marked as sensitive.
    pub fn learn_from(&mut self, root: &Element) {
        static JOINED: LazyLock<Regex> = LazyLock::new(|| {
            pattern(&format!(
                r#"(?i)(?:(?:{WORDS})\s*=| -P|[-/](?:password|pwd)[ :])\s*(?:\\"|')?"\s*\+\s*@\[?(?:[$\w]+::)?([^\]\s+]+)"#
            ))
        });
        static READ: LazyLock<Regex> = LazyLock::new(|| pattern(r"@\[?(?:[$\w]+::)?([^\]\s+]+)"));
        for element in root.descendants() {
            let name = element.get("Name").or(element.get("name")).unwrap_or(element.local());
            let is_expression = element.local() == "PropertyExpression";
            let finder = if is_expression && is_secret_name(name.trim_end_matches(']')) { &READ } else { &JOINED };
            for text in [&*element.text, element.get("Expression").unwrap_or_default()] {
                self.variables.extend(finder.captures_iter(text).map(|found| found[1].to_owned()));
            }
            let is_typed_as_other = element.get("dataType").is_some_and(|kind| kind != "System.String");
            if element.is("Sensitive") || is_secret_name(name) && !is_expression && !is_typed_as_other {
                self.learn(&element.text);
            }
            element.attributes.iter().filter(|(name, _)| is_secret_name(name)).for_each(|(_, value)| self.learn(value));
        }
    }

    pub fn learn(&mut self, value: &str) {
        let value = value.trim();
        if value.len() >= SHORTEST && !["true", "false"].contains(&&*value.to_lowercase()) {
            self.values.extend([value.to_owned(), quick_xml::escape::partial_escape(value).into_owned()]);
            self.values.push(quick_xml::escape::escape(value).into_owned());
        }
    }

    pub fn is_held_by(&self, variable: &str) -> bool {
        self.variables.contains(variable) || is_secret_name(variable)
    }

    /// Hides what follows `Password=` and its kin, in a connection string, an address, a command line or SQL.
    pub fn hide_assigned(text: &str) -> String {
        static FORMS: LazyLock<[Regex; 8]> = LazyLock::new(|| {
            [
                &format!(r"(?i)(\b\w*(?:{WORDS})(?:\s+(?:as\s+)?n?varchar\s*\(\w+\))?\s*=\s*)(N?'[^']+')"),
                r#"(\w://[^/\s:@"]+:)([^/\s@"]+)@"#,
                &format!(r#"(?i)([?&](?:amp;)?(?:\w*(?:{WORDS})|token|sig|key)=)([^&\s"'<]+)"#),
                &format!(r#"(?i)("\w*(?:{WORDS})\\?"\s*:\s*)(\\"[^"+]+\\"|"[^"+]+")"#),
                r"(?i)((?:openrowset\s*\(\s*N?'[^']*'\s*,\s*N?'[^']*'\s*;\s*N?'[^']*'\s*;|bypassphrase\s*\()\s*)(N?'[^']+')",
                r"(?i)(sp_addlinkedsrvlogin\s+(?:[^,]+,){4}\s*)(N?'[^']+')",
                r#"(?i)(\bidentified\s+by\s+)('[^']+'|"[^"]+"|[^\s;]+)"#,
                r#"(?i)(\bnet\s+use\s+(?:\w:\s+)?\\\\\S+\s+(?:/user:\S+\s+)?)([^\s/'"]+)"#,
            ]
            .map(pattern)
        });
        // In a query, these would be names and signs.
        static OUTSIDE_QUERIES: LazyLock<[Regex; 4]> = LazyLock::new(|| {
            let option = r"(?:-P|-pw|--pass(?:word|phrase)|[-/](?i:password|pwd))(?:\s+|[:=])|(?:-u|--user)\s+[^\s:]+:";
            [
                &format!(
                    r#"(?i)(\b\w*(?:{WORDS})(?:\s+As\s+String)?\s*=\s*@?)("[^"\s+][^"\r\n]*"|&quot;[^\s+].*?&quot;)"#
                ),
                &format!(r#"((?:^|\s)(?:{option}))("[^"+]+"|[^\s"-][^\s"]*)"#),
                r#"(?i)(\buser(?:name)?=\S+\s+(?:password|pwd)=)([^\s"]+)"#,
                r#"(NetworkCredential\s*\([^,()]+,\s*@?)("[^"]+")"#,
            ]
            .map(pattern)
        });
        static QUERY: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i)^\s*(?:select|update|insert|delete|merge|with)\s"));
        // Without quotes, only a connection string tells it from a column in SQL.
        static CONNECTS: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"(?i)(?:^|[;"'>])\s*(?:data source|server|uid|user id|user|dsn|provider|host|driver|accountname|database|initial catalog)\s*=|^(?:password|pwd)="#,
            )
        });
        static PAIR: LazyLock<[Regex; 1]> = LazyLock::new(|| {
            let value = r#"'[^']+'|\\"[^"]+\\"|&quot;.+?&quot;|\{[^}]+\}|"[^"+]+"|[^;"<\r\n=@?\s][^;"<\r\n]*"#;
            [pattern(&format!(r#"(?i)((?:;|^|")\s*(?:[\w ]+:)?(?:database |\w*)(?:{WORDS})\s*=\s*)({value})"#))]
        });
        let connects = if CONNECTS.is_match(text) { &PAIR[..] } else { &[] };
        let outside = if QUERY.is_match(text) { &[] } else { &OUTSIDE_QUERIES[..] };
        Self::hide_option(
            text,
            &[connects, &*FORMS, outside].into_iter().fold(text.to_owned(), |text, forms| hide(&text, forms)),
        )
    }

    /// Some programs take their password right after `-p`.
    fn hide_option(program: &str, arguments: &str) -> String {
        static TAKES_ONE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i)\b(?:sqlcmd|osql|bcp|7za?|\w*rar|mysql\w*)\b"));
        static OPTION: LazyLock<[Regex; 1]> =
            LazyLock::new(|| [pattern(r#"((?:^|\s|")-[pP])(\\?"[^"+]+"|[^\s"\\][^\s"]*)"#)]);
        hide(arguments, if TAKES_ONE.is_match(program) { &*OPTION } else { &[] })
    }

    /// For text that is only read, where any of the known values may stand.
    pub fn hide_all(&self, text: &str) -> String {
        self.values.iter().fold(Self::hide_assigned(text), |text, value| text.replace(value, HIDDEN))
    }

    /// Returns whether anything is hidden.
    pub fn hide_in(settings: &mut Json, program: &str) -> bool {
        let hide = |own| Self::hide_in(own, program);
        match settings {
            Json::String(text) => {
                let hidden = Self::hide_option(program, &Self::hide_assigned(text));
                std::mem::replace(text, hidden) != *text
            }
            Json::Array(entries) => entries.iter_mut().map(hide).filter(|did| *did).count() > 0,
            Json::Object(entries) => entries.values_mut().map(hide).filter(|did| *did).count() > 0,
            _ => false,
        }
    }
}

impl Converter<'_> {
    pub fn hide_secrets(&self, level: &mut Level) {
        level.annotations.iter_mut().for_each(|note| note.text = self.secrets.hide_all(&note.text));
        for at in 0..level.units.len() {
            let mut has_hidden = false;
            for node in &mut level.units[at].nodes {
                let program =
                    [node.settings.get("program"), node.settings.get("expressions").and_then(|all| all.get("program"))];
                let program: String = program.into_iter().flatten().filter_map(Json::as_str).collect();
                let program =
                    if program.contains('@') { self.starting_text(&program).unwrap_or(program) } else { program };
                for (name, value) in &mut node.settings {
                    match value {
                        Json::String(text) if ["original", "description", "reason"].contains(&name.as_str()) => {
                            *text = self.secrets.hide_all(text)
                        }
                        _ => has_hidden |= Secrets::hide_in(value, &program),
                    }
                }
                self.hide_secrets(&mut node.inner);
            }
            // It must not run with the stars for a password.
            if has_hidden {
                let name = level.claim(&format!("{} password", level.units[at].name));
                let unit = &mut level.units[at];
                let reason =
                    format!("A password in \"{}\" was replaced by ***. Take it from a parameter there.", unit.name);
                let is_off = unit.nodes.iter().find_map(|node| node.settings.get("disabled")).cloned();
                unit.wait("after", name.clone().into());
                unit.nodes.insert(
                    0,
                    Node::new(
                        &name,
                        UNCONVERTED,
                        json!({ "component": "Password", "reason": reason, "disabled": is_off }),
                    ),
                );
                unit.remark(Status::Manual, &reason);
            }
        }
    }
}
