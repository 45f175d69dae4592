//! The columns that a lookup adds, and what no match or several make of them.

use polars::prelude::{ChunkAgg, DataType, IDX_DTYPE};

use super::settings::{Lookup, NoMatch, Several};
use crate::nodes::prelude::*;
use crate::nodes::support::uniting::{filler, or_constant};

/// How many reference rows match, counting those that agree as one where that is enough. NULL for none.
pub const MATCHES: &str = "#matches";

#[derive(Clone)]
pub struct Looked {
    /// The reference's column.
    pub field: Field,
    pub working: PlSmallStr,
    name: String,
    replaces: bool,
    default: Option<Values>,
}

impl Looked {
    pub fn kind(&self) -> Type {
        self.default.as_ref().map_or(self.field.kind, |default| default.kind)
    }

    pub fn how(&self) -> How {
        if self.default.is_some() { How::Computed } else { How::Copied }
    }

    /// Adds it to the result's columns, and returns the working name that [`named`] takes it from.
    pub fn place_in(&self, schema: &mut Schema) -> PlSmallStr {
        let field = Field { name: self.name.clone(), kind: self.kind(), ..self.field.clone() };
        if self.replaces {
            schema.set(field);
            return staged(&self.name);
        }
        staged(&schema.add_like(&self.name, &field))
    }
}

/// A new value waits under this name, so that a row which is set apart keeps the column that it would replace.
fn staged(name: &str) -> PlSmallStr {
    format!("#added={name}").into()
}

/// The rows with their added columns in place.
pub fn named(frame: Rows, schema: Schema) -> Stream {
    let added = schema.names().filter(|name| frame.layout().contains(&staged(name)));
    Stream::new(frame.with(added.map(|name| plain_column(staged(name)).alias(physical_name(name)))), schema)
}

#[derive(Clone)]
pub struct Results {
    pub columns: Vec<Looked>,
    must_match: bool,
    several: Several,
}

impl Results {
    pub fn new(lookup: &Lookup, context: &mut Context, reference: &Schema) -> Result<Self, Diagnostic> {
        let (mut columns, input) = (Vec::<Looked>::new(), context.input("input").schema);
        let plain = |at: usize, field: Field| {
            let (working, name) = (format!("#value_{at}").into(), format!("{}{}", lookup.prefix, field.name));
            Looked { field, working, name, replaces: false, default: None }
        };
        if lookup.columns.is_none() {
            let limits = lookup.ranges.iter().filter(|_| lookup.unconnected).map(|range| &*range.right);
            let keys: Vec<&str> = lookup.on.iter().map(|pair| &*pair.right).chain(limits).collect();
            let others = reference.fields().filter(|field| !keys.contains(&field.name.as_str()));
            columns.extend(others.enumerate().map(|(at, field)| plain(at, field.clone())));
        }
        for (at, added) in lookup.columns.iter().flatten().enumerate() {
            let mut looked = plain(at, context.column(reference, &added.column, &format!("columns[{at}].column")));
            (looked.name, looked.replaces) =
                (added.name.clone().unwrap_or(looked.name), added.replace && !lookup.unconnected);
            if looked.replaces {
                context.column(&input, &ColumnName(looked.name.clone()), &format!("columns[{at}].replace"));
                if columns.iter().any(|other| other.replaces && other.name == looked.name) {
                    return Err(Diagnostic::error(format!("\"{}\" is replaced already.", looked.name))
                        .at(format!("columns[{at}].replace")));
                }
            }
            let default = added.default.as_ref().filter(|_| !lookup.changes.dynamic);
            looked.default =
                default.map(|text| filler(text, looked.field.kind, &format!("columns[{at}].default"))).transpose()?;
            columns.push(looked);
        }
        Ok(Self { columns, must_match: lookup.no_match == NoMatch::Error, several: lookup.multiple_matches })
    }

    pub fn working_fields(&self) -> impl Iterator<Item = (PlSmallStr, DataType)> {
        self.columns
            .iter()
            .map(|added| (added.working.clone(), added.field.kind.polars()))
            .chain([(MATCHES.into(), IDX_DTYPE)])
    }

    /// A step for [`Results::finish`], with all but what it reads of the input and what it gives.
    pub fn step(&self, lookup: &Lookup) -> RowStep {
        let handling = Some(OnError { on_error: lookup.on_error }.handling());
        RowStep {
            reads_working: self.working_fields().map(|(name, _)| name).collect(),
            blames: ["no_match", "multiple_matches", "columns"].map(|property| Blame::row(property, handling)).into(),
            ..RowStep::default()
        }
    }

    pub fn finish(&self, batch: &DataFrame) -> PolarsResult<(Vec<Values>, Vec<RowFault>)> {
        let matches = batch.column(MATCHES)?.cast(&IDX_DTYPE)?;
        let fault = |(row, matches)| {
            let (blame, code, message) = match (matches, self.several) {
                (None, _) if self.must_match => (0, code::NO_MATCH, "no reference row matches".to_owned()),
                (Some(count @ 2..), Several::Error) => (
                    1,
                    code::MATCHES_DISAGREE,
                    format!("{count} reference rows match and disagree (multiple_matches can choose one)"),
                ),
                (Some(count @ 2..), Several::Refuse) => {
                    (1, code::MATCHES_DISAGREE, format!("{count} reference rows match"))
                }
                _ => return None,
            };
            Some(RowFault { row, blame, fault: Fault::new(code, message) })
        };
        let is_plain = matches.idx()?.max().is_none_or(|most| most < 2) && !(self.must_match && matches.has_nulls());
        let mut faults: Vec<RowFault> =
            if is_plain { Vec::new() } else { matches.idx()?.iter().enumerate().filter_map(fault).collect() };
        let mut sound = vec![true; batch.height()];
        faults.iter().for_each(|fault| sound[fault.row] = false);
        let mut columns = Vec::new();
        for added in &self.columns {
            let mut values = Values::new(batch.column(&added.working)?, added.field.kind);
            if !faults.is_empty() {
                values = values.only_where(&sound)?;
            }
            if let Some(default) = &added.default {
                let filled = or_constant(values, &matches.is_not_null(), default)?;
                faults.extend(RowFault::all(filled.faults, 2));
                values = filled.values;
            }
            columns.push(values);
        }
        Ok((columns, faults))
    }
}
