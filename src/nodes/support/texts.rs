//! Documents that a column holds, or names the files of.

use std::borrow::Cow;

use encoding_rs::Encoding;

use super::folder::Folder;
use crate::nodes::prelude::*;
use crate::values::format::quoted;

const MOST_MEGABYTES: u64 = 256;

#[derive(Deserialize, JsonSchema)]
pub struct TextSource {
    /// With this, the column holds paths of files inside this folder, not the text itself.
    #[schemars(title = "Files are in", extend("vendor" = ["Input Type"], "placeholder" = "No files: the column has the text", "advanced" = true))]
    folder: Option<FolderToRead>,
    /// How the files were saved. A byte-order mark outranks this.
    #[serde(default = "utf_8")]
    #[schemars(extend("advanced" = true, "offers" = ENCODINGS))]
    encoding: String,
}

pub struct Texts {
    field: Field,
    folder: Option<Folder>,
    encoding: &'static Encoding,
}

impl TextSource {
    pub fn encoding(&self) -> Result<&'static Encoding, Diagnostic> {
        encoding(&self.encoding, "encoding")
    }

    pub fn reader(&self, context: &Context, field: &Field) -> Result<Texts, Diagnostic> {
        let folder = self.folder.as_ref().map(|name| Folder::new(context, name));
        Ok(Texts { field: field.clone(), folder, encoding: self.encoding()? })
    }

    /// The columns to repeat beside what is read of a document: all but the document itself.
    pub fn kept(&self, schema: &Schema, field: &Field) -> Schema {
        schema.fields().filter(|own| self.folder.is_some() || own.name != field.name).cloned().collect()
    }
}

impl Texts {
    /// The texts, or their paths.
    pub fn cells(&self, batch: &DataFrame) -> PolarsResult<Values> {
        Values::of(batch, &self.field).and_then(|own| if own.kind.is_text() { Ok(own) } else { own.shown() })
    }

    pub fn load<'a>(&self, cell: &'a str) -> Result<Cow<'a, str>, Fault> {
        let Some(folder) = &self.folder else { return Ok(cell.into()) };
        match self.encoding.decode(&folder.load(cell, MOST_MEGABYTES)?) {
            (text, _, false) => Ok(text.into_owned().into()),
            (_, used, _) => Err(Fault::new(
                code::CANNOT_CONVERT,
                format!("{} is not valid {} (set encoding)", quoted(cell), used.name()),
            )),
        }
    }
}
