//! Types for the fields of a settings struct. The type picks the widget, and tells the engine what the text means.

use std::borrow::Cow;

use encoding_rs::Encoding;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;
use crate::values::guess::{Class, Evidence, Habits};
use crate::values::{self, Field, Type, Values, convert, encoding_of};

macro_rules! text_with_format {
    ($($(#[$doc:meta])* $name:ident = $format:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub struct $name(pub String);

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "format": $format })
            }
        }
    )*};
}

text_with_format! {
    /// A column of the first input, unless the field says `extend("of" = "second")` or `"output"`.
    ColumnName = "column";
    OutputName = "output";
    WireName = "wire";
    Expression = "expression";
    TypeName = "type";
    Lines = "lines";
    FileToRead = "file-to-read";
    FilesToRead = "files-to-read";
    FileToWrite = "file-to-write";
    FileToKeep = "file-to-keep";
    FolderToRead = "folder-to-read";
    FolderToWrite = "folder-to-write";
    Literal = "literal";
    ParameterName = "parameter";
    Sql = "sql";
    ConnectionName = "connection";
    Relation = "table";
    TableColumn = "table-column";
}

/// One value, or a list of them.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Several<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> std::ops::Deref for Several<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Many(many) => many,
        }
    }
}

impl<T: JsonSchema> JsonSchema for Several<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("Several{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "several": T::json_schema(generator) })
    }
}

impl TypeName {
    /// These columns, if there are some and `pins` has a type for each.
    pub fn schema_of<'a>(
        names: impl Iterator<Item = &'a str>,
        pins: &indexmap::IndexMap<String, Self>,
    ) -> Option<values::Schema> {
        let schema: values::Schema =
            names.map(|name| Some(Field::new(name, pins.get(name)?.kind()))).collect::<Option<_>>()?;
        Some(schema).filter(|schema| schema.fields().len() > 0)
    }

    /// The name was checked when the settings were accepted.
    pub fn kind(&self) -> Type {
        Type::parse(self).unwrap_or(Type::TEXT)
    }
}

impl Literal {
    /// As one value of a type. Where there are no values to say which type, it is text.
    pub fn read(&self, kind: Type, property: &str) -> Result<Values, Diagnostic> {
        let kind = if kind == Type::Empty { Type::TEXT } else { kind };
        convert::single(self, kind)
            .map_err(|why| Diagnostic::error(format!("This cannot be used: {why}.")).at(property))
    }

    /// As one value of the type that a column of it would be guessed to have.
    pub fn guessed(&self, property: &str) -> Result<Values, Diagnostic> {
        let mut evidence = Evidence::default();
        evidence.observe(self, Class::Bare);
        let guess = evidence.verdict(Habits::default());
        self.read(if guess.is_respelt { Type::TEXT } else { guess.kind }, property)
    }

    /// As a value that can be compared with a column, or stand in one whose type widens to hold it.
    pub fn beside(&self, kind: Type, property: &str) -> Result<Values, Diagnostic> {
        let own = self.guessed(property).ok().filter(|own| own.kind.common(kind).is_some());
        self.read(kind, property)
            .ok()
            .filter(|_| kind != Type::Empty)
            .or(own)
            .map_or_else(|| self.read(kind, property), Ok)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Disposition {
    /// Stop, name the first bad row, and change nothing.
    #[default]
    #[schemars(title = "Fail the run")]
    Fail,
    /// Go on with NULL, or with the cut value, and say how often that happened.
    Ignore,
    /// Send the row to the output `errors`.
    #[schemars(title = "Send to errors")]
    Redirect,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct Handling {
    /// What happens to a row that fails.
    #[serde(default)]
    #[schemars(title = "If a row fails", extend("vendor" = ["ErrorRowDisposition"]))]
    pub on_error: Disposition,
    /// What happens to a row with a value that would be cut.
    #[serde(default)]
    #[schemars(title = "If a value is cut", extend("vendor" = ["TruncationRowDisposition"], "advanced" = true))]
    pub on_truncation: Disposition,
}

/// For a kind that can fail on a row, but cuts no value.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct OnError {
    /// What happens to a row that fails.
    #[serde(default)]
    #[schemars(title = "If a row fails", extend("vendor" = ["ErrorRowDisposition"]))]
    pub on_error: Disposition,
}

impl OnError {
    pub fn handling(self) -> Handling {
        Handling { on_error: self.on_error, on_truncation: self.on_error }
    }

    pub fn output(self) -> crate::nodes::Output {
        crate::nodes::Output::errors(self.handling().redirects())
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct OwnHandling {
    /// Overrides the node's `on_error` here.
    #[schemars(title = "If it fails", extend("vendor" = ["ErrorRowDisposition"], "advanced" = true))]
    pub on_error: Option<Disposition>,
    /// Overrides the node's `on_truncation` here.
    #[schemars(title = "If it is cut", extend("vendor" = ["TruncationRowDisposition"], "advanced" = true))]
    pub on_truncation: Option<Disposition>,
}

impl Handling {
    pub fn with(self, own: OwnHandling) -> Self {
        Self {
            on_error: own.on_error.unwrap_or(self.on_error),
            on_truncation: own.on_truncation.unwrap_or(self.on_truncation),
        }
    }

    pub fn redirects(self) -> bool {
        self.on_error == Disposition::Redirect || self.on_truncation == Disposition::Redirect
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct KeyFlags {
    /// Text that differs only in letter case is the same.
    #[serde(default)]
    #[schemars(extend("vendor" = ["ComparisonFlags", "Case Sensitive"], "advanced" = true))]
    pub ignore_case: bool,
    /// Spaces around text do not count.
    #[serde(default)]
    #[schemars(title = "Ignore outer spaces", extend("advanced" = true))]
    pub trim: bool,
    /// Letters that differ only in their accents are the same.
    #[serde(default)]
    #[schemars(extend("vendor" = ["IgnoreNonSpace"], "advanced" = true))]
    pub ignore_accents: bool,
    /// Spaces, punctuation and signs do not count, wherever they stand.
    #[serde(default)]
    #[schemars(extend("vendor" = ["IgnoreSymbols"], "advanced" = true))]
    pub ignore_symbols: bool,
    /// Hiragana and katakana are the same.
    #[serde(default)]
    #[schemars(title = "Ignore kana type", extend("vendor" = ["IgnoreKanaType"], "advanced" = true))]
    pub ignore_kana: bool,
    /// The half-width and the full-width form of a letter are the same.
    #[serde(default)]
    #[schemars(extend("vendor" = ["IgnoreWidth"], "advanced" = true))]
    pub ignore_width: bool,
}

impl From<KeyFlags> for crate::values::keys::Comparison {
    fn from(flags: KeyFlags) -> Self {
        let KeyFlags { ignore_case, trim, ignore_accents, ignore_symbols, ignore_kana, ignore_width } = flags;
        Self { ignore_case, trim, ignore_accents, ignore_symbols, ignore_kana, ignore_width }
    }
}

/// By its name, or by its number as a Windows code page.
pub fn encoding(label: &str, property: &str) -> Result<&'static Encoding, Diagnostic> {
    let by_number = || {
        label.parse().ok().and_then(|page| if page == 1200 { Some(encoding_rs::UTF_16LE) } else { encoding_of(page) })
    };
    Encoding::for_label_no_replacement(label.as_bytes()).or_else(by_number).ok_or_else(|| {
        let message = format!("The encoding \"{label}\" is not supported. Try utf-8, windows-1252 or utf-16le.");
        Diagnostic::error(message).at(property)
    })
}

/// The first of these that applies, as an error. Each is a test, a property and a message.
pub fn first_gap<const N: usize>(gaps: [(bool, &str, &str); N]) -> Option<Diagnostic> {
    gaps.into_iter().find(|gap| gap.0).map(|(_, property, message)| Diagnostic::error(message).at(property))
}

/// A choice as the file spells it.
pub fn choice_name(choice: impl Serialize) -> String {
    serde_json::to_value(choice).ok().and_then(|name| Some(name.as_str()?.to_owned())).unwrap_or_default()
}

pub fn yes() -> bool {
    true
}

pub fn one<T: From<u8>>() -> T {
    1.into()
}

/// What the editors offer for a text that parts values.
pub const SEPARATORS: [[&str; 2]; 5] =
    [[",", "Comma"], [";", "Semicolon"], ["\\t", "Tab"], [" ", "Space"], ["|", "Bar"]];

/// The usual encodings. Any other that a browser knows can be typed.
pub const ENCODINGS: [[&str; 2]; 8] = [
    ["utf-8", "Unicode (UTF-8)"],
    ["windows-1252", "Western European"],
    ["windows-1250", "Central European"],
    ["windows-1251", "Cyrillic"],
    ["shift_jis", "Japanese"],
    ["gbk", "Chinese, simplified"],
    ["euc-kr", "Korean"],
    ["utf-16le", "Unicode (UTF-16)"],
];

pub const QUOTES: [[&str; 2]; 3] = [["\"", "Double quote"], ["'", "Single quote"], ["none", "None"]];
pub const ESCAPES: [[&str; 2]; 2] = [["\\", "Backslash"], ["none", "None"]];

/// The text of a quote or an escape, for which `none` is the same as nothing.
pub fn mark(setting: &str, property: &str) -> Result<String, Diagnostic> {
    match setting {
        "none" => Ok(String::new()),
        _ if setting.contains(|sign: char| sign.is_ascii_alphanumeric() || sign.is_whitespace()) => {
            Err(Diagnostic::error("This is a mark such as \" or \\, or else \"none\".").at(property))
        }
        _ => Ok(setting.to_owned()),
    }
}

/// The text of a delimiter between fields.
pub fn delimiter(setting: &str, quote: &str, property: &str) -> Result<String, Diagnostic> {
    match crate::formats::text::unescaped(setting) {
        text if text.is_empty() => Err("The delimiter cannot be empty. For a tab, write \\t."),
        text if text.contains(['\r', '\n']) || !quote.is_empty() && text.contains(quote) => {
            Err("The delimiter cannot hold a line break or the quote.")
        }
        text => Ok(text),
    }
    .map_err(|why| Diagnostic::error(why).at(property))
}

pub fn utf_8() -> String {
    "utf-8".to_owned()
}

pub fn comma() -> String {
    ",".to_owned()
}

/// Names as a summary lists them.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().collect::<Vec<_>>().join(", ")
}

pub fn listed_columns(columns: &[ColumnName]) -> String {
    listed(columns.iter().map(|name| &**name))
}

pub fn file_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
}

/// Declares the functions that give serde the default of a text setting.
macro_rules! default_texts {
    ($($name:ident: $kind:ident = $text:literal),* $(,)?) => {$(
        fn $name() -> $kind {
            $kind::from($text.to_owned())
        }
    )*};
}
pub(crate) use default_texts;
