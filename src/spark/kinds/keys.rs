//! Keys that match, group and order rows.

use crate::spark::Translated;
use crate::spark::expression::Value;
use crate::spark::select::all;
use crate::spark::settings::Settings;
use crate::spark::spelling::{column, sql_type};
use crate::values::{Field, Schema, Type};

/// Equal exactly where two values count as the same.
pub fn key(flags: &Settings, Value { sql, kind, .. }: Value) -> String {
    let trimmed = if flags.flag("trim") && kind.is_text() { format!(r"trim(BOTH ' \t' FROM {sql})") } else { sql };
    if flags.flag("ignore_case") && kind.is_text() { format!("lower(upper({trimmed}))") } else { trimmed }
}

/// Each column with its key.
pub fn group_keys<'s>(settings: &Settings, name: &str, schema: &'s Schema) -> Translated<Vec<(&'s Field, String)>> {
    let each = |own: Settings| {
        let field = own.only("column ignore_case trim")?.column("column", schema)?;
        Ok((field, key(&own, Value::of_column(field))))
    };
    settings.records(name).into_iter().map(each).collect()
}

/// With a space after it, or nothing.
pub fn partition(keys: impl IntoIterator<Item = String>) -> String {
    let keys = Vec::from_iter(keys);
    if keys.is_empty() { String::new() } else { format!("PARTITION BY {} ", keys.join(", ")) }
}

#[derive(Default)]
pub struct Order {
    /// Each value to order by, with its direction.
    pub terms: Vec<(String, &'static str)>,
    /// For each of the user's keys, what is equal where two rows tie.
    pub sameness: Vec<String>,
}

impl Order {
    /// Unless a key says, NULL is smallest, or with `nulls_last` last.
    pub fn new(settings: &Settings, name: &str, schema: &Schema, nulls_last: bool) -> Translated<Self> {
        let mut order = Self::default();
        for own in settings.records(name) {
            let field = own.only("column descending ordinal nulls ignore_case trim")?.column("column", schema)?;
            let (key, descending) = (key(&own, Value::of_column(field)), own.flag("descending"));
            let direction =
                match (descending, own.maybe("nulls").map_or(descending || nulls_last, |place| place == "last")) {
                    (false, false) => "",
                    (false, true) => " NULLS LAST",
                    (true, false) => " DESC NULLS FIRST",
                    (true, true) => " DESC",
                };
            let in_dictionary =
                (field.kind.is_text() && !own.flag("ordinal")).then(|| format!("collate({key}, 'UNICODE')"));
            order.terms.extend(in_dictionary.into_iter().chain([key.clone()]).map(|term| (term, direction)));
            order.sameness.push(key);
        }
        Ok(order)
    }

    pub fn clauses(&self) -> Vec<String> {
        self.terms.iter().map(|(term, direction)| format!("{term}{direction}")).collect()
    }
}

/// A column of each side, the type in which they meet, and the key of each, over the tables `l` and `r`.
pub struct Pair<'s> {
    pub fields: [&'s Field; 2],
    pub common: Type,
    pub keys: [String; 2],
}

impl<'s> Pair<'s> {
    pub fn all(settings: &Settings, schemas: [&'s Schema; 2]) -> Translated<Vec<Self>> {
        settings.records("on").iter().map(|own| Self::new(own.only("left right ignore_case trim")?, schemas)).collect()
    }

    fn new(own: &Settings, schemas: [&'s Schema; 2]) -> Translated<Self> {
        let fields = [own.column("left", schemas[0])?, own.column("right", schemas[1])?];
        let misfit = || own.refusal("left", format!("a match of {} with {}", fields[0].kind, fields[1].kind));
        let common = fields[0].kind.common(fields[1].kind).ok_or_else(misfit)?;
        let target = sql_type(common)?;
        // A value that the common type cannot hold becomes NULL, because nothing of that type equals it.
        let keys = [("l", fields[0]), ("r", fields[1])].map(|(side, field)| {
            let sql = format!("{side}.{}", column(&field.name));
            let is_alike = sql_type(field.kind).is_ok_and(|own| own == target);
            key(own, Value::new(if is_alike { sql } else { format!("try_cast({sql} AS {target})") }, common))
        });
        Ok(Self { fields, common, keys })
    }
}

pub fn are_equal(keys: impl IntoIterator<Item = [String; 2]>, nulls_equal: bool) -> String {
    all(keys.into_iter().map(|[left, right]| format!("{left} {} {right}", if nulls_equal { "<=>" } else { "=" })))
}
