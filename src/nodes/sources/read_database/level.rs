//! How far a source has read: the highest value of its mark, and the rows that have it.
//!
//! A later row can have that same value. So the rows at the mark are read again, and known by their digests.

use std::cmp::Ordering;
use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use md5::{Digest, Md5};

use crate::nodes::prelude::*;
use crate::nodes::support::database::filling::joined;
use crate::values::format::Cells;
use crate::values::{Scalar, convert};

pub const MOST_DIGESTS: usize = 100_000;

#[derive(Serialize, Deserialize)]
pub struct StoredLevel {
    #[serde(rename = "type")]
    kind: String,
    pub value: String,
    #[serde(default)]
    columns: Vec<String>,
    /// 8 bytes for each. `None` if there were too many.
    rows: Option<String>,
}

#[derive(Clone)]
pub struct Level {
    pub value: Scalar<'static>,
    pub kind: Type,
    /// Those that the digests are made of. They stay when the table gets another.
    columns: Vec<String>,
    pub digests: Option<Vec<[u8; 8]>>,
}

impl Level {
    pub fn read(stored: &StoredLevel) -> Option<Self> {
        let value = convert::single(&stored.value, Type::parse(&stored.kind).ok()?).ok()?;
        let digests = stored.rows.as_ref().map(|text| BASE64.decode(text)).transpose().ok()?;
        let digests = digests.map(|bytes| bytes.as_chunks().0.to_vec());
        Some(Self { value: value.first().ok()?, kind: value.kind, columns: stored.columns.clone(), digests })
    }

    pub fn stored(mut self) -> Option<StoredLevel> {
        self.digests.iter_mut().for_each(|digests| digests.sort_unstable());
        let (value, rows) = (
            Cells::new(&self.value.column(self.kind).ok()?).ok()?.text(0)?,
            self.digests.map(|own| BASE64.encode(own.as_flattened())),
        );
        Some(StoredLevel { kind: self.kind.to_string(), value, columns: self.columns, rows })
    }

    /// Text goes by its bytes, as it does in the query.
    fn compare(&self, marks: &Cells, row: usize) -> Ordering {
        match marks.kind().is_text() {
            true => marks.scalar(row).text().cmp(self.value.text()),
            false => crate::expression::order((&marks.scalar(row), marks.kind()), (&self.value, self.kind)),
        }
    }

    fn digest(&self, schema: &Schema, cells: &[Cells], row: usize) -> [u8; 8] {
        let own = self.columns.iter().filter_map(|name| Some(&cells[schema.position(name)?]));
        Md5::digest(joined(own, row)).as_chunks().0[0]
    }
}

/// Tells the new rows from the old, which it must be shown in their order.
pub struct Sieve {
    schema: Schema,
    mark: usize,
    old: Option<Level>,
    /// How many of the old rows with each digest have yet to come by.
    awaited: HashMap<[u8; 8], usize>,
    pub highest: Option<Level>,
}

impl Sieve {
    pub fn new(schema: &Schema, mark: usize, mut old: Option<Level>) -> Self {
        // Without one of their columns, the old rows cannot be known again.
        old.iter_mut()
            .filter(|level| level.columns.iter().any(|name| schema.get(name).is_none()))
            .for_each(|level| level.digests = None);
        let mut awaited = HashMap::new();
        old.iter()
            .flat_map(|level| level.digests.iter().flatten())
            .for_each(|digest| *awaited.entry(*digest).or_default() += 1);
        Self { schema: schema.clone(), mark, highest: old.clone(), old, awaited }
    }

    /// For each row, whether it is new. `None` where its mark is NULL.
    pub fn sift(&mut self, batch: &DataFrame) -> PolarsResult<Vec<Option<bool>>> {
        let cells = self
            .schema
            .fields()
            .map(|field| Cells::new(&Values::of(batch, field)?))
            .collect::<PolarsResult<Vec<_>>>()?;
        let marks = &cells[self.mark];
        let mut is_new = |row| {
            self.old.as_ref().is_none_or(|old| match old.compare(marks, row) {
                Ordering::Equal if old.digests.is_some() => {
                    let awaited = self.awaited.get_mut(&old.digest(&self.schema, &cells, row));
                    awaited.filter(|count| **count > 0).map(|count| *count -= 1).is_none()
                }
                order => order.is_gt(),
            })
        };
        let flags: Vec<_> =
            (0..batch.height()).map(|row| (!marks.scalar(row).is_null()).then(|| is_new(row))).collect();
        let new_rows = || (0..flags.len()).filter(|row| flags[*row] == Some(true));
        let mut risen: Option<Level> = None;
        for row in new_rows() {
            if risen.as_ref().or(self.highest.as_ref()).is_none_or(|level| level.compare(marks, row).is_gt()) {
                risen = Some(Level {
                    value: marks.scalar(row).into_owned(),
                    kind: marks.kind(),
                    columns: Vec::new(),
                    digests: Some(Vec::new()),
                });
            }
        }
        self.highest = risen
            .map(|level| Level { columns: self.schema.names().map(str::to_owned).collect(), ..level })
            .or(self.highest.take());
        if let Some(level) = self.highest.as_mut().filter(|level| level.digests.is_some()) {
            let at_mark: Vec<_> = new_rows()
                .filter(|row| level.compare(marks, *row).is_eq())
                .map(|row| level.digest(&self.schema, &cells, row))
                .collect();
            level.digests.iter_mut().for_each(|digests| digests.extend(&at_mark));
            level.digests.take_if(|digests| digests.len() > MOST_DIGESTS);
        }
        Ok(flags)
    }
}
