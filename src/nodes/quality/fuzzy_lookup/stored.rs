//! A stored index: the reference in the format of a cache, with the bytes of its index in a last column.
//! Those count only for the same texts, rules and version of Flumen. Otherwise the index is built again from the rows.

use sha2::{Digest, Sha256};

use super::REFERENCE;
use crate::fuzzy::{Index, Record, Rule};
use crate::nodes::prelude::*;
use crate::nodes::support::caching::{open_own, store};
use crate::values::Table;
use crate::values::format::hexadecimal;

const SORT: &str = "fuzzy index";
const PROPERTY: &str = "index_file";
const BYTES: Type = Type::Binary { length: None };

#[derive(Default)]
pub struct Stored<'a> {
    path: Option<&'a str>,
    rows: Option<Table>,
    definition: Option<String>,
    /// The index, and then its checksum.
    bytes: Vec<u8>,
}

impl<'a> Stored<'a> {
    pub fn open(context: &Context, path: Option<&'a str>) -> Result<Self, Diagnostic> {
        let Some(cache) = path.map(|path| open_own(context, path, SORT, PROPERTY)).transpose()?.flatten() else {
            return Ok(Self { path, ..Self::default() });
        };
        let definition = cache.footer.definition.clone();
        let all = match context.is_check() {
            true => {
                cache.schema().map(|schema| Table { frame: DataFrame::empty_with_schema(&schema.polars()), schema })
            }
            false => cache.rows(),
        };
        let all = all.map_err(|why| {
            Diagnostic::error(format!("Cannot read {}: {why}.", path.unwrap_or_default())).at(PROPERTY)
        })?;
        let mut fields: Vec<Field> = all.schema.fields().cloned().collect();
        let pieces = fields.pop().map(|last| all.values(&last)).transpose()?;
        let bytes = pieces
            .iter()
            .flat_map(|own| own.series.binary().ok())
            .flat_map(|own| own.iter().flatten())
            .collect::<Vec<_>>()
            .concat();
        let frame = all.frame.select(fields.iter().map(|field| physical_name(&field.name)))?;
        Ok(Self { path, rows: Some(Table { schema: fields.into_iter().collect(), frame }), definition, bytes })
    }

    /// The wire's rows, or else the file's.
    pub fn reference(&self, context: &mut Context) -> Result<Table, Diagnostic> {
        let Some(path) = self.path.filter(|_| !context.inputs.contains_key(REFERENCE)) else {
            return context.table(REFERENCE);
        };
        let missing =
            || Diagnostic::error(format!("{path} does not exist yet. Wire a reference, and run once.")).at(PROPERTY);
        let rows = self.rows.clone().ok_or_else(missing)?;
        context.lowered.second_columns = Some(rows.schema.clone());
        Ok(rows)
    }

    /// The index of these records. A run leaves it in the file.
    pub fn index(
        self,
        context: &mut Context,
        reference: &Table,
        rules: &[Rule],
        records: &[Record],
    ) -> Result<Index, Diagnostic> {
        let Some(path) = self.path.filter(|_| !context.is_check()) else { return Ok(Index::new(rules, records)) };
        let mut definition = format!("{SORT} ");
        let input = postcard::to_stdvec(&(env!("CARGO_PKG_VERSION"), rules, records)).map_err(Diagnostic::internal)?;
        hexadecimal(&Sha256::digest(input), &mut definition);
        let bytes = self.bytes.split_last_chunk().filter(|_| self.definition.as_ref() == Some(&definition));
        let bytes = bytes.filter(|(bytes, sum)| crc32fast::hash(bytes).to_le_bytes() == **sum);
        let known: Option<Index> = bytes.and_then(|(bytes, _)| postcard::from_bytes(bytes).ok());
        let is_same = |rows: &Table| rows.schema == reference.schema && rows.frame.equals_missing(&reference.frame);
        let is_current = known.is_some() && self.rows.as_ref().is_some_and(is_same);
        known
            .iter()
            .for_each(|_| context.report(Diagnostic::note(format!("The index in {path} still fits.")).at(PROPERTY)));
        let index = known.unwrap_or_else(|| Index::new(rules, records));
        if context.around.writes && context.inputs.contains_key(REFERENCE) && !is_current {
            let mut bytes = postcard::to_stdvec(&index).map_err(Diagnostic::internal)?;
            bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
            let mut pieces = bytes.chunks(bytes.len().div_ceil(reference.height().max(1)).max(1 << 16));
            let mut all = reference.clone();
            all.add(
                "index",
                Values::from_cells(BYTES, (0..reference.height()).map(|_| pieces.next().map(<[u8]>::to_vec)))?,
            )?;
            store(context, Stream::of(all), path, Some(definition), PROPERTY);
        }
        Ok(index)
    }
}
