//! LIKE, and the regular expressions that Java reads as Flumen does.

use std::sync::LazyLock;

use regex::Regex;

use super::calls::Call;
use super::{Translator, Value};
use crate::spark::Translated;
use crate::spark::spelling::text;
use crate::values::Type;

/// Letters, classes, groups and repeats, with a flag for letter case before them and `$` only after them.
static COMMON: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let escape = r"\\[dswDSWtn.\\^$|?*+()\[\]{}/-]";
    let piece = format!(r"{escape}|\\b|\(\?:|\[\^?(?:{escape}|[^\[\]\\&~])+\]|\{{\d+(?:,\d*)?\}}|[^\\\[{{$]");
    [format!(r"\A(?:\(\?i\))?((?:{piece})*)(\$?)\z"), r"\A(?:[^\\$]|\$[0-9](?:[^0-9\\$]|\z))*\z".to_owned()]
        .map(|form| Regex::new(&form).expect("the pattern is valid"))
});

impl Translator<'_> {
    pub(super) fn like(&mut self, values: Vec<Value>) -> Translated<Value> {
        // For Spark a backslash is an escape.
        let pattern = match values[1].fixed_text() {
            Some(pattern) => text(&pattern.replace('\\', r"\\")),
            None => format!(r"replace({}, '\\', '\\\\')", values[1].sql),
        };
        Ok(Value::made_of(&values, format!("({} LIKE {pattern})", values[0].sql), Type::Boolean))
    }

    pub(super) fn pattern_function(&mut self, call: &Call) -> Translated<Option<Value>> {
        if !["REG_MATCH", "REGEXP_LIKE", "REG_EXTRACT", "REG_REPLACE"].contains(&call.name) {
            return Ok(None);
        }
        let written = call.fixed_text(1, "a pattern")?;
        let unusual = || call.refusal(" with this pattern, which Java may read in another way");
        let parts = COMMON[0]
            .captures(&written)
            .filter(|parts| !parts[1].replace("(?:", "").contains("(?"))
            .ok_or_else(unusual)?;
        let regex = Regex::new(&written).map_err(|_| unusual())?;
        let flags = if written.starts_with("(?i)") { "(?Udi)" } else { "(?Ud)" };
        let inner = format!("{}{}", &parts[1], if parts[2].is_empty() { "" } else { r"\z" });
        let [anywhere, whole] =
            [format!("{flags}{inner}"), format!(r"{flags}\A(?:{inner})\z")].map(|pattern| text(&pattern));
        let subject = &call.values[0].sql;
        Ok(Some(call.gives(match call.name {
            "REG_MATCH" => format!("({subject} RLIKE {whole})"),
            "REGEXP_LIKE" => format!("({subject} RLIKE {anywhere})"),
            "REG_EXTRACT" => {
                let groups = regex.captures_len() as i64 - 1;
                let group = call.fixed_whole(2, groups.min(1), "a group")?;
                // Spark gives empty text for a group that takes no part in the match.
                if !(0..=groups).contains(&group)
                    || group > 0 && regex.static_captures_len() != Some(regex.captures_len())
                {
                    return Err(call.refusal(" with a group that a match may lack"));
                }
                let pattern = if call.fixed_whole(3, 1, "a last argument")? == 0 { anywhere } else { whole };
                let subject = self.select.name(subject);
                format!("IF({subject} RLIKE {pattern}, regexp_extract({subject}, {pattern}, {group}), NULL)")
            }
            _ => {
                let replacement = call.fixed_text(2, "a replacement")?;
                let names_group = |group: usize| replacement.contains(&format!("${group}"));
                let is_plain = COMMON[1].is_match(&replacement) && !(regex.captures_len()..10).any(names_group);
                if !is_plain || call.values.len() > 3 || regex.is_match("") || written.contains(r"\b") {
                    return Err(call
                        .refusal(" with a count, an escape in the replacement, or a pattern that can match nothing"));
                }
                format!("regexp_replace({subject}, {anywhere}, {})", text(&replacement))
            }
        })))
    }
}
