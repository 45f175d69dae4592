//! The records of files, read as they are needed.

use std::io::{BufRead, Read};
use std::sync::Arc;

use encoding_rs::Encoding;

use super::{FILE, LINE, RECORD};
use crate::flow::{Done, Job, Space, rows_per_batch};
use crate::formats::limits::{MOST_ROW_BYTES, too_long};
use crate::formats::text::{Text, not_text};
use crate::formats::{Reason, Source, Spool, packed};
use crate::nodes::prelude::*;
use crate::nodes::support::memory::fingerprint;
use crate::nodes::support::reading::{File, ManyFiles, cannot_read, find};
use crate::nodes::support::structure::{Joiner, Parser};
use crate::nodes::{Extent, Inspection};
use crate::paths::explain;

const EXTENSIONS: [&str; 4] = ["log", "txt", "jsonl", "out"];

/// Its file, its first line and its text.
type Record = (Arc<str>, u64, String);
type Records = Box<dyn Iterator<Item = Done<Record>> + Send>;

pub struct Files {
    files: Arc<[File]>,
    encoding: &'static Encoding,
    space: Space,
}

struct Lines {
    reader: Box<dyn BufRead + Send>,
    joiner: Joiner,
    ready: std::vec::IntoIter<(u64, String)>,
}

impl Lines {
    fn record(&mut self) -> Result<Option<(u64, String)>, Reason> {
        while self.ready.len() == 0 {
            let (room, number) = (MOST_ROW_BYTES.saturating_sub(self.joiner.bytes_held()), self.joiner.lines + 1);
            let (mut reader, mut bytes) = (self.reader.by_ref().take(room as u64), Vec::new());
            match reader.read_until(b'\n', &mut bytes).map_err(|error| explain(&error))? {
                count if count == room => return Err(too_long(number)),
                0 => return Ok(self.joiner.finish()),
                _ => {}
            }
            self.ready = self.joiner.push(str::from_utf8(&bytes).map_err(|_| not_text(number, "UTF-8"))?).into_iter();
        }
        Ok(self.ready.next())
    }
}

impl Files {
    /// `None` if it takes a run to know them.
    pub fn find(context: &mut Context, paths: &[FilesToRead], encoding: &'static Encoding) -> Done<Option<Self>> {
        let Some(files) = find(context, paths, &ManyFiles::default(), &EXTENSIONS)? else { return Ok(None) };
        let stamps: Vec<_> = files.iter().filter_map(|file| Some((file.place.clone(), file.stamp()?))).collect();
        let names = files.iter().map(|file| file.name.clone()).collect();
        context.lowered.inspection =
            Some(Inspection { files: names, print: fingerprint(&stamps), ..Inspection::default() });
        context.lowered.read.extend(stamps);
        Ok(Some(Self { files: files.into(), encoding, space: context.around.space.clone() }))
    }

    fn all(&self, parser: Arc<Parser>) -> Records {
        let (files, encoding, space) = (self.files.clone(), self.encoding, self.space.clone());
        let open = move |file: &File| -> Result<Vec<Lines>, Reason> {
            let (source, spool) = (Source::open(&file.place).map_err(|error| explain(&error))?, Spool::default());
            let (members, _) = packed::members(source, &file.name, &EXTENSIONS, None, &spool, &|| space.is_stopped())?;
            let texts = members.into_iter().map(|member| Text::decode(member.source, encoding, None, &spool));
            let lines = |text: Text| Lines {
                reader: Box::new(text.source.reader(text.start)),
                joiner: parser.joiner(),
                ready: Default::default(),
            };
            texts.map(|text| text.map(lines)).collect()
        };
        Box::new((0..files.len()).flat_map(move |at| {
            let path: Arc<str> = files[at].path.as_str().into();
            let (opened, failure) = open(&files[at]).map_or_else(|why| (Vec::new(), Some(Err(why))), |all| (all, None));
            let records =
                opened.into_iter().flat_map(|mut lines| std::iter::from_fn(move || lines.record().transpose()));
            failure.into_iter().chain(records).map(move |record| match record {
                Ok((line, text)) => Ok((path.clone(), line, text)),
                Err(why) => Err(cannot_read(&path, &why)),
            })
        }))
    }

    pub fn first_records(&self, parser: &Arc<Parser>, most: usize) -> Done<Vec<String>> {
        self.all(parser.clone()).take(most).map(|record| Ok(record?.2)).collect()
    }

    pub fn records(self, context: &mut Context, parser: Arc<Parser>) -> Done<Rows> {
        let most = match context.around.extent {
            Extent::ColumnsOnly => return Ok(Rows::of(frame(&[])?)),
            Extent::FirstRows { rows, .. } => rows,
            Extent::All => {
                return Ok(Rows::source(frame(&[])?.schema().clone(), move |_| {
                    let mut records = Some(self.all(parser.clone()));
                    Box::new(std::iter::from_fn(move || {
                        let batch: Done<Vec<Record>> = records.as_mut()?.take(rows_per_batch()).collect();
                        records.take_if(|_| batch.is_err());
                        (!batch.as_ref().is_ok_and(Vec::is_empty)).then(|| Box::new(move || Ok(frame(&batch?)?)) as Job)
                    }))
                }));
            }
        };
        let first = self.all(parser).take(most.saturating_add(1)).collect::<Done<Vec<_>>>()?;
        context.lowered.sampled = first.len() > most;
        Ok(Rows::of(frame(&first[..first.len().min(most)])?))
    }
}

fn frame(records: &[Record]) -> PolarsResult<DataFrame> {
    let files = Values::from_cells(Type::TEXT, records.iter().map(|(file, ..)| Some(&**file)))?;
    let lines = Values::from_cells(Type::INTEGER, records.iter().map(|(_, line, _)| Some(*line as i64)))?;
    let texts = Values::from_cells(Type::TEXT, records.iter().map(|(.., text)| Some(&**text)))?;
    let columns = [(files, FILE), (lines, LINE), (texts, RECORD)].map(|(values, name)| values.into_column(name.into()));
    DataFrame::new(records.len(), columns.into())
}
