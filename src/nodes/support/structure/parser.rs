//! A model at work.

use std::collections::HashMap;

use super::patterns::{Pattern, preset};
use super::splitting::{self, Pairs};
use super::{Column, Layout, Model};
use crate::formats::text::unescaped;
use crate::nodes::prelude::*;
use crate::nodes::support::typing::{Typed, Typing};
use crate::values::format::quoted;
use crate::values::nested::json_text;

/// Joins lines into records, each with the number of its first line. Empty lines between records are no data.
pub struct Joiner {
    start: Option<std::sync::Arc<Pattern>>,
    open: Option<(u64, String)>,
    /// How many it has been given.
    pub lines: u64,
}

impl Joiner {
    /// Takes whole lines, which end in any of the three ways. Gives the records that they end.
    pub fn push(&mut self, text: &str) -> Vec<(u64, String)> {
        let lines = text.split_terminator('\n').flat_map(|line| line.trim_end_matches('\r').split('\r'));
        lines.filter_map(|line| self.push_line(line)).collect()
    }

    fn push_line(&mut self, line: &str) -> Option<(u64, String)> {
        let is_blank = line.trim().is_empty();
        self.lines += 1;
        match (&self.start, &mut self.open) {
            (Some(start), Some((_, text))) if is_blank || !start.fits(line) => {
                text.extend(["\n", if is_blank { "" } else { line }]);
                None
            }
            _ if is_blank => None,
            _ => self.open.replace((self.lines, line.to_owned())).map(Self::closed),
        }
    }

    pub fn finish(&mut self) -> Option<(u64, String)> {
        self.open.take().map(Self::closed)
    }

    pub fn bytes_held(&self) -> usize {
        self.open.as_ref().map_or(0, |(_, text)| text.len())
    }

    fn closed((number, mut text): (u64, String)) -> (u64, String) {
        text.truncate(text.trim_end_matches('\n').len());
        (number, text)
    }

    /// Those of one whole text.
    pub fn records(mut self, text: &str) -> Vec<(u64, String)> {
        self.push(text.trim_start_matches('\u{feff}')).into_iter().chain(self.finish()).collect()
    }
}

enum Splitter {
    Patterns(Vec<Pattern>),
    Pairs(Option<String>, String),
    Json,
    Delimited(String),
    Fixed(Vec<Option<u32>>),
}

#[derive(Clone, PartialEq)]
pub enum Verdict {
    Fits,
    /// It only repeats the names of the columns.
    Heading,
    Unidentified(String),
}

pub struct Parser {
    splitter: Splitter,
    start: Option<std::sync::Arc<Pattern>>,
    /// Where each key's value goes. Any other goes to the last column.
    places: HashMap<String, usize>,
    keys: Vec<String>,
    pub columns: Vec<(String, Typing)>,
}

fn refusal(property: impl Into<String>) -> impl FnOnce(String) -> Diagnostic {
    |why| Diagnostic::error(why).at(property)
}

/// The compiled patterns, and all their columns. `known` gives types and other names to some.
fn captured(texts: &[&str], known: &[Column]) -> Result<(Splitter, Vec<Column>), Diagnostic> {
    let (mut patterns, mut columns) = (Vec::new(), IndexMap::<String, Column>::new());
    for (at, text) in texts.iter().enumerate() {
        let property = format!("patterns[{at}]");
        let pattern = Pattern::new(text, true).map_err(refusal(&property))?;
        for (name, kind) in pattern.columns(text) {
            kind.map(Type::parse).transpose().map_err(refusal(&property))?;
            let column =
                columns.entry(name.to_owned()).or_insert(Column { name: name.to_owned(), ..Column::default() });
            column.typed.kind = column.typed.kind.take().or(kind.map(|own| own.to_owned().into()));
        }
        patterns.push(pattern);
    }
    for (at, own) in known.iter().enumerate() {
        let advice = crate::spelling::suggest(own.key(), columns.keys().map(String::as_str));
        let lack = || refusal(format!("columns[{at}]"))(format!("No pattern has {}.{advice}", quoted(own.key())));
        let column = columns.get_mut(own.key()).ok_or_else(lack)?;
        let typed = Typed { kind: own.typed.kind.clone().or(column.typed.kind.take()), ..own.typed.clone() };
        *column = Column { typed, ..own.clone() };
    }
    if columns.is_empty() {
        return Err(refusal("patterns")("No pattern names a column. Write a part like %{WORD:verb}.".to_owned()));
    }
    Ok((Splitter::Patterns(patterns), columns.into_values().collect()))
}

impl Model {
    /// With no layout, each record is one column, `text`.
    pub fn parser(&self, this_year: u32) -> Result<Parser, Diagnostic> {
        let delimiter = self.delimiter.as_deref().map(unescaped).filter(|own| !own.is_empty());
        let own = |splitter| (splitter, self.columns.clone());
        let (splitter, columns) = match self.layout {
            None => (Splitter::Fixed(Vec::new()), vec![Column { name: "text".to_owned(), ..Column::default() }]),
            Some(layout) if let Some((texts, typed)) = preset(layout) => captured(texts, &typed)?,
            Some(Layout::KeyValue) => own(Splitter::Pairs(delimiter.filter(|own| own != " "), self.assignment.clone())),
            Some(Layout::JsonLines) => own(Splitter::Json),
            Some(Layout::Delimited) => own(Splitter::Delimited(delimiter.unwrap_or_else(comma))),
            Some(Layout::FixedWidth) => own(Splitter::Fixed(self.columns.iter().map(|own| own.width).collect())),
            Some(_) => captured(&self.patterns.iter().map(String::as_str).collect::<Vec<_>>(), &self.columns)?,
        };
        let keys: Vec<String> = columns.iter().map(|column| column.key().to_owned()).collect();
        let has_rest = matches!(splitter, Splitter::Pairs(..) | Splitter::Json);
        if let Some(at) = (0..keys.len()).find(|at| has_rest && keys[..*at].contains(&keys[*at])) {
            return Err(refusal(format!("columns[{at}]"))(format!(
                "An earlier column takes {} already.",
                quoted(&keys[at])
            )));
        }
        let rest = Column {
            name: "rest".to_owned(),
            typed: Typed { kind: Some("json".to_owned().into()), format: None },
            ..Column::default()
        };
        let typed = columns.into_iter().chain(has_rest.then_some(rest)).map(|column| {
            let at = self.columns.iter().position(|own| own.name == column.name).unwrap_or(0);
            Ok((column.name, column.typed.typing(this_year).map_err(refusal(format!("columns[{at}].format")))?))
        });
        let start = self.record_start.as_ref().map(|text| Pattern::new(text, false).map_err(refusal("record_start")));
        Ok(Parser {
            splitter,
            start: start.transpose()?.map(Into::into),
            places: keys.iter().cloned().zip(0..).collect(),
            keys,
            columns: typed.collect::<Result<_, Diagnostic>>()?,
        })
    }
}

impl Parser {
    pub fn joiner(&self) -> Joiner {
        Joiner { start: self.start.clone(), open: None, lines: 0 }
    }

    /// What has no column, or comes a second time, goes to the last as a JSON object.
    fn placed(&self, pairs: Pairs) -> Vec<Option<String>> {
        let (mut fields, mut rest, is_json) =
            (vec![None; self.columns.len()], Vec::new(), matches!(self.splitter, Splitter::Json));
        for (key, value) in pairs {
            match self.places.get(&key).copied().filter(|at| fields[*at].is_none()) {
                Some(at) if is_json && !self.columns[at].1.kind.is_nested() => {
                    fields[at] = value.map(|json| serde_json::from_str(&json).unwrap_or(json));
                }
                Some(at) => fields[at] = value,
                None => {
                    let json = value.map_or("null".to_owned(), |own| if is_json { own } else { json_text(&own) });
                    rest.push(format!("{}:{json}", json_text(&key)));
                }
            }
        }
        if let Some(last) = fields.get_mut(self.keys.len()).filter(|_| !rest.is_empty()) {
            *last = Some(format!("{{{}}}", rest.join(",")));
        }
        fields
    }

    /// A text for each column.
    pub(super) fn fields(&self, record: &str) -> Result<Vec<Option<String>>, Verdict> {
        let (fields, why) = match &self.splitter {
            Splitter::Patterns(all) => {
                (all.iter().find_map(|own| own.pairs(record)).map(|own| self.placed(own)), "No pattern fits it.")
            }
            Splitter::Pairs(delimiter, assignment) => (
                splitting::pairs(record, delimiter.as_deref(), assignment).map(|own| self.placed(own)),
                "It is not all keys and values.",
            ),
            Splitter::Json => (
                splitting::members(record, &|key| self.places.contains_key(key)).map(|own| self.placed(own)),
                "It is no JSON object.",
            ),
            Splitter::Delimited(delimiter) => {
                (splitting::delimited(record, delimiter), "A quote is not closed where its field ends.")
            }
            Splitter::Fixed(widths) if widths.is_empty() => return Ok(vec![Some(record.to_owned())]),
            Splitter::Fixed(widths) => (splitting::fixed(record, widths), "It is longer than the columns are."),
        };
        let fields = fields.ok_or_else(|| Verdict::Unidentified(why.to_owned()))?;
        let is_name = |(field, key): (&Option<String>, &String)| {
            field.as_ref().is_some_and(|own| own.trim().eq_ignore_ascii_case(key))
        };
        match (fields.len(), self.columns.len()) {
            (found, wanted) if found != wanted => {
                Err(Verdict::Unidentified(format!("It has {}, not {wanted}.", counted(found as u64, "field"))))
            }
            _ if matches!(self.splitter, Splitter::Delimited(_) | Splitter::Fixed(_))
                && fields.iter().zip(&self.keys).all(is_name) =>
            {
                Err(Verdict::Heading)
            }
            _ => Ok(fields),
        }
    }

    /// The columns, and what became of each record. One with a value that its type cannot hold is unidentified.
    pub fn parse<'a>(&self, records: impl Iterator<Item = &'a str>) -> PolarsResult<(Vec<Values>, Vec<Verdict>)> {
        let rows: Vec<_> = records.map(|record| self.fields(record)).collect();
        let mut verdicts: Vec<_> =
            rows.iter().map(|row| row.as_ref().err().cloned().unwrap_or(Verdict::Fits)).collect();
        let mut columns = Vec::new();
        for (at, (name, typing)) in self.columns.iter().enumerate() {
            let texts = Values::from_cells(Type::TEXT, rows.iter().map(|row| row.as_ref().ok()?[at].as_deref()))?;
            let typed = typing.read(&texts)?;
            for (row, fault) in typed.faults {
                if verdicts[row] == Verdict::Fits {
                    verdicts[row] =
                        Verdict::Unidentified(format!("In {name}, {}.", fault.message.trim_end_matches('.')));
                }
            }
            columns.push(typed.values);
        }
        Ok((columns, verdicts))
    }
}
