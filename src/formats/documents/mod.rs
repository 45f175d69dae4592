//! The text of a document: PDF, Word, OpenDocument, or plain text.

mod office;
mod pdf;

use encoding_rs::Encoding;

use super::limits::MOST_ROW_BYTES;
use super::packed::ZIP_MARK;
use super::text::{Text, checked, line_feeds};
use super::{Batch, Column, Content, Findings, Part, Reason, Source, Spool, io_problem, shielded};
use crate::values::guess::Guess;
use crate::values::{Fault, Type, Values, code};

pub const EXTENSIONS: [&str; 8] = ["pdf", "docx", "odt", "txt", "md", "html", "htm", "log"];

/// It is opened only when its rows are read, so that many are read at once, and a check reads none.
pub struct Document {
    source: Source,
    encoding: &'static Encoding,
    by_page: bool,
    findings: Findings,
}

fn check_length(bytes: usize) -> Result<(), Reason> {
    match bytes > MOST_ROW_BYTES {
        true => Err(format!("its text is longer than {} MB, which is the limit", MOST_ROW_BYTES >> 20)),
        false => Ok(()),
    }
}

impl Document {
    pub fn new(source: Source, encoding: &'static Encoding, by_page: bool) -> Self {
        let columns = [("page", Type::INTEGER), ("text", Type::TEXT)].into_iter().skip(usize::from(!by_page));
        let columns = columns.map(|(name, kind)| Column {
            name: name.to_owned(),
            content: Content::Stated(kind),
            is_spare: false,
        });
        Self { source, encoding, by_page, findings: Findings { columns: columns.collect(), ..Findings::default() } }
    }

    /// Only a PDF has more than one.
    fn pages(&self) -> Result<Vec<String>, Reason> {
        let opening = self.source.read(0, 1024).map_err(io_problem)?;
        match &opening[..] {
            _ if opening.trim_ascii_start().starts_with(b"%PDF-") => shielded(|| pdf::pages(&self.source)),
            _ if opening.starts_with(ZIP_MARK) => Ok(vec![office::text(&self.source)?]),
            [0xD0, 0xCF, 0x11, 0xE0, ..] => {
                Err("it is in an old format of Office, or is protected by a password. Save it as docx or PDF"
                    .to_owned())
            }
            _ => {
                check_length(self.source.length() as usize)?;
                let bytes =
                    Text::decode(self.source.clone(), self.encoding, None, &Spool::default())?.opening(usize::MAX)?;
                Ok(vec![checked(&bytes, 1, line_feeds)?.to_owned()])
            }
        }
    }
}

impl Part for Document {
    fn findings(&self) -> &Findings {
        &self.findings
    }

    fn chunk_count(&self) -> usize {
        1
    }

    fn count(&self, _: usize, most: usize) -> Result<(usize, bool), Reason> {
        let pages = if self.by_page { self.pages().map_or(1, |pages| pages.len()) } else { 1 };
        Ok((pages.min(most), pages > most))
    }

    fn line_word(&self) -> &'static str {
        "page"
    }

    fn read(&self, _: usize, _: &[Option<Guess>], most: usize) -> Result<Batch, Reason> {
        let mut batch = Batch::default();
        let mut texts: Vec<Option<String>> = match self.pages() {
            Ok(pages) if self.by_page => pages.into_iter().map(Some).collect(),
            Ok(pages) => vec![Some(pages.join("\n\n"))],
            Err(reason) => {
                batch.faults.push((0, None, Fault::new(code::FILE_UNREADABLE, reason)));
                vec![None]
            }
        };
        batch.has_more = texts.len() > most;
        texts.truncate(most);
        batch.lines = (1..=texts.len() as u64).collect();
        let pages = Values::from_cells(Type::INTEGER, batch.lines.iter().map(|page| Some(*page as i64)));
        let columns =
            [pages, Values::from_cells(Type::TEXT, texts.into_iter())].into_iter().skip(usize::from(!self.by_page));
        batch.columns =
            columns.map(|values| values.map(Some).map_err(|error| error.to_string())).collect::<Result<_, _>>()?;
        Ok(batch)
    }
}
