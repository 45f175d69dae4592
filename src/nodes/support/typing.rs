//! The type that a piece of text is to have, and for a date how it is written.

use crate::nodes::prelude::*;
use crate::values::Computed;
use crate::values::convert::{Rules, from_text};
use crate::values::written::{DateFormat, Spelling};

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Typed {
    /// Its type. With none, it is text.
    #[serde(rename = "type")]
    #[schemars(extend("placeholder" = "text"))]
    pub kind: Option<TypeName>,
    /// How a date or time is written, such as `YYYYMMDD`. With none, it is ISO 8601.
    #[schemars(title = "Date format", extend("advanced" = true))]
    pub format: Option<String>,
}

#[derive(Clone)]
pub struct Typing {
    pub kind: Type,
    spelling: Option<Spelling>,
}

impl Typed {
    /// The error is about `format`.
    pub fn typing(&self, this_year: u32) -> Result<Typing, String> {
        let kind = self.kind.as_ref().map_or(Type::TEXT, TypeName::kind);
        let format = self.format.as_deref().map(DateFormat::new).transpose()?;
        if format.is_some() && !kind.is_temporal() {
            return Err("A format needs a type that is a date or a time.".to_owned());
        }
        format.as_ref().and_then(DateFormat::unreadable).map_or(Ok(()), Err)?;
        let spelling = format.map(|format| Spelling { date_formats: vec![format], this_year, ..Spelling::default() });
        Ok(Typing { kind, spelling })
    }
}

impl Typing {
    /// A value that the type would round or cut is a fault. Unless it is text, a blank or a dash is NULL.
    pub fn read(&self, texts: &Values) -> PolarsResult<Computed> {
        let is_value = |text: &&str| self.kind.is_text() || !matches!(text.trim(), "" | "-");
        let cells = texts.texts()?.iter().map(|text| text.filter(is_value));
        match &self.spelling {
            Some(spelling) => spelling.convert(&Values::from_cells(Type::TEXT, cells)?, self.kind, Rules::LOSSLESS),
            None => from_text(cells, self.kind, Rules::LOSSLESS),
        }
    }
}
