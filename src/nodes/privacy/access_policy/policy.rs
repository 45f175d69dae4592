//! A policy's rules, in the node or in a file that many packages share.

use crate::nodes::Shape;
use crate::nodes::prelude::*;
use crate::paths::explain;

const MOST_BYTES: u64 = 4 << 20;
const FORMAT: u32 = 1;

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Rule {
    /// The class of column that it is for. A rule for rows has none.
    #[schemars(extend("vendor" = ["Data Class"], "placeholder" = "None: for rows"))]
    pub class: Option<String>,
    /// What becomes of such columns.
    #[schemars(extend("vendor" = ["Data Protection"], "placeholder" = "None: for rows"))]
    pub protection: Option<Protection>,
    /// The characters to keep.
    #[schemars(extend("own_line" = true, "when" = ["protection", "truncate"], "placeholder" = "Such as 3"))]
    pub length: Option<u32>,
    /// The text to show.
    #[schemars(extend("own_line" = true, "when" = ["protection", "constant"], "placeholder" = "Such as hidden"))]
    pub value: Option<Literal>,
    /// The rows that may be seen. It reads the values before they are protected, and NULL denies.
    #[schemars(title = "Allow rows where", extend("vendor" = ["Data Filter Rule"], "own_line" = true, "when" = ["protection", null]))]
    pub allow_rows: Option<Expression>,
    /// The roles that it is for. With none, it is for all.
    #[serde(default)]
    pub roles: Vec<String>,
    /// The purposes that it is for. With none, it is for all.
    #[serde(default)]
    #[schemars(extend("advanced" = true))]
    pub purposes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Protection {
    /// NULL.
    #[schemars(title = "Make NULL")]
    Nullify,
    /// The value as it is.
    Keep,
    /// `*****`, however long the value is.
    Redact,
    /// Its first characters.
    Truncate,
    /// A code that is the same for the same value. It needs a secret.
    Token,
    /// The first day of a date's month.
    Month,
    /// The first day of its year.
    Year,
    /// The first day of its decade.
    Decade,
    /// One text for every value.
    Constant,
}

#[derive(Deserialize, JsonSchema)]
pub struct Policy {
    /// The version of this format, which is 1.
    #[serde(default = "one::<u32>")]
    format: u32,
    /// Roles that exist, though no rule names them.
    #[serde(default)]
    roles: Vec<String>,
    /// The rules, in order.
    #[serde(default)]
    pub rules: Vec<Rule>,
}

/// A rule that missed by a capital would leave rows open.
pub fn is_same(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

impl Rule {
    pub fn problem(&self) -> Option<&'static str> {
        match (&self.class, self.protection, &self.allow_rows) {
            (Some(_), Some(Protection::Truncate), None) if self.length.is_none() => Some("Give the length to keep."),
            (Some(_), Some(Protection::Constant), None) if self.value.is_none() => Some("Give the value to show."),
            (Some(_), Some(_), None) | (None, None, Some(_)) => None,
            _ => Some("A rule has a class and a protection, or else allow_rows."),
        }
    }

    pub fn is_for(&self, role: &str, purpose: Option<&str>) -> bool {
        let names = |names: &[String], own: Option<&str>| {
            names.is_empty() || names.iter().any(|name| own.is_some_and(|own| is_same(name, own)))
        };
        names(&self.roles, Some(role)) && names(&self.purposes, purpose)
    }
}

impl Policy {
    pub fn of(rules: Vec<Rule>) -> Self {
        Self { format: FORMAT, roles: Vec::new(), rules }
    }

    /// The error is a reason.
    pub fn read(file: &std::path::Path) -> Result<Self, String> {
        if crate::formats::Stamp::of(file).and_then(|_| file.metadata()).map_err(|error| explain(&error))?.len()
            > MOST_BYTES
        {
            return Err("it is larger than 4 MB, which is the limit of a policy".to_owned());
        }
        let bytes = std::fs::read(file).map_err(|error| explain(&error))?;
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
        let given = (!is_damaged).then(|| crate::package::parse_table(&text)).ok_or("it is not UTF-8 text")??;
        if let Some(later) = given["format"].as_u64().filter(|format| *format > FORMAT.into()) {
            return Err(format!("it has format {later}, from a newer Flumen"));
        }
        let mut problems = Vec::new();
        let accepted = Shape::of_settings::<Self>().accept(&given, "", &mut problems);
        match problems.first() {
            Some(first) => Err(format!(
                "at {}: {}",
                first.property.as_deref().unwrap_or_default(),
                first.message.trim_end_matches('.')
            )),
            None => Self::deserialize(accepted)
                .ok()
                .filter(|own| own.format == FORMAT)
                .ok_or_else(|| "it is no policy".to_owned()),
        }
    }

    pub fn roles(&self) -> impl Iterator<Item = &str> + Clone {
        self.roles.iter().chain(self.rules.iter().flat_map(|rule| &rule.roles)).map(String::as_str)
    }

    pub fn purposes(&self) -> impl Iterator<Item = &str> + Clone {
        self.rules.iter().flat_map(|rule| &rule.purposes).map(String::as_str)
    }
}
