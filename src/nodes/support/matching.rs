//! Pairs of columns that are compared across two inputs.

use polars::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use super::settings::{ColumnName, KeyFlags, listed};
use crate::flow::{Pairing, Rows};
use crate::nodes::{Basis, Context, columns_of};
use crate::values::groups::Numbering;
use crate::values::keys::{Comparison, match_key, widen, widened};
use crate::values::{Calc, Field, Schema, Table, Type, Values, column, plain_column};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["left", "right"]))]
pub struct KeyPair {
    /// The column of the first input.
    #[schemars(title = "Column")]
    pub left: ColumnName,
    /// The column of the second input that it is compared with.
    #[schemars(title = "Equals", extend("of" = "second", "vendor" = ["JoinToReferenceColumn", "JoinToReferenceColumns"]))]
    pub right: ColumnName,
    #[serde(flatten)]
    pub flags: KeyFlags,
}

pub fn summary(pairs: &[KeyPair]) -> String {
    if pairs.is_empty() { String::new() } else { format!("on {}", listed(pairs.iter().map(|pair| &*pair.left))) }
}

/// A column of each side, and the type in which they meet.
#[derive(Clone)]
pub struct Key {
    pub left: Field,
    pub right: Field,
    pub common: Type,
    pub comparison: Comparison,
}

impl Key {
    /// `property` is the path of a record with `left` and `right`.
    pub fn new(context: &mut Context, names: [&ColumnName; 2], schemas: [&Schema; 2], property: &str) -> Self {
        let left = context.column(schemas[0], names[0], &format!("{property}.left"));
        let right = context.column(schemas[1], names[1], &format!("{property}.right"));
        let common = left.kind.common(right.kind).unwrap_or_else(|| {
            let message = format!(
                "\"{}\" is {} and \"{}\" is {}, so they cannot match. Pin one in its source's types, or convert it in a Data Conversion.",
                left.name, left.kind, right.name, right.kind
            );
            context.report_types(property, message);
            left.kind
        });
        Self { left, right, common, comparison: Comparison::default() }
    }

    pub fn all(context: &mut Context, pairs: &[KeyPair], schemas: [&Schema; 2], property: &str) -> Vec<Self> {
        let key = |(at, pair): (usize, &KeyPair)| Self {
            comparison: pair.flags.into(),
            ..Self::new(context, [&pair.left, &pair.right], schemas, &format!("{property}[{at}]"))
        };
        pairs.iter().enumerate().map(key).collect()
    }

    /// The columns of both sides, for lineage.
    pub fn bases<'a>(keys: impl IntoIterator<Item = &'a Self>, [left, right]: [&Rows; 2]) -> Vec<Basis> {
        let both = |key: &Self| [columns_of(left, [&key.left.name]), columns_of(right, [&key.right.name])].concat();
        keys.into_iter().flat_map(both).collect()
    }

    /// Either side's values, as columns that are equal where the values count as the same.
    /// A value too large for the common type becomes NULL, so a second column tells it from a real one.
    pub fn columns(&self, values: Values) -> PolarsResult<[Column; 2]> {
        let is_null = values.series.is_null().into_column();
        Ok([self.comparison.keys(widen(values, self.common)?)?.into_column(PlSmallStr::EMPTY), is_null])
    }

    /// True where the two sides differ. NULL is the same as NULL.
    pub fn differs(&self, left: Values, right: Values) -> PolarsResult<BooleanChunked> {
        let ([a, a_null], [b, b_null]) = (self.columns(left)?, self.columns(right)?);
        Ok(a.to_physical_repr().not_equal_missing(&b.to_physical_repr())? | a_null.not_equal(&b_null)?)
    }
}

/// The keys of both sides, which are equal where the rows match.
#[derive(Default)]
pub struct Keys {
    pub pairs: Vec<Key>,
    pub left: Vec<Calc>,
    pub right: Vec<Calc>,
    pub nulls_equal: bool,
}

impl Keys {
    /// A working column that says how many rows before have the same key.
    pub const TURN: &str = "#turn";

    pub fn new(pairs: Vec<Key>, nulls_equal: bool) -> Self {
        let mut keys = Self { nulls_equal, ..Self::default() };
        for key in &pairs {
            let sides = [&key.left, &key.right];
            keys.push(sides.map(|field| {
                match_key(widened(column(&field.name), field.kind, key.common), key.common, key.comparison)
            }));
            // A value too large for the common type became NULL, and must not match a real one.
            if nulls_equal && key.left.kind != key.right.kind {
                keys.push(sides.map(|field| column(&field.name).is_null()));
            }
        }
        Self { pairs, ..keys }
    }

    fn push(&mut self, [left, right]: [Calc; 2]) {
        let name = format!("#key_{}", self.left.len());
        self.left.push(left.alias(&name));
        self.right.push(right.alias(name));
    }

    /// The same keys, where the nth row of a key meets only the nth of the other side. Both need [`Keys::TURN`].
    pub fn in_turn(mut self) -> Self {
        self.push([Self::TURN; 2].map(plain_column));
        self
    }

    pub fn left_fields(&self) -> Schema {
        self.pairs.iter().map(|key| key.left.clone()).collect()
    }

    /// For each side, its key columns and its keys.
    pub fn sides(&self) -> [(Schema, &[Calc]); 2] {
        [(self.left_fields(), &self.left), (self.pairs.iter().map(|key| key.right.clone()).collect(), &self.right)]
    }

    /// True for the rows whose keys could match any.
    pub fn can_match(&self, fields: &Schema) -> Calc {
        let known = fields.names().filter(|_| !self.nulls_equal).map(|name| column(name).is_not_null());
        known.reduce(Calc::and).unwrap_or(Calc::constant(true))
    }

    /// An inner join on these keys. The right side must have its own as columns.
    pub fn pairing(&self) -> Pairing {
        let right = self.right.iter().map(|key| plain_column(key.name.clone())).collect();
        Pairing { left: self.left.clone(), right, nulls_equal: self.nulls_equal, ..Pairing::default() }
    }

    pub fn full_pairing(&self) -> Pairing {
        Pairing { keeps_left: true, keeps_right: true, ..self.pairing() }
    }
}

/// The keys of a second input that is held, numbered so that the first input's can be found among them.
pub struct KeyIndex {
    pub keys: Vec<Key>,
    numbering: Numbering,
    nulls_equal: bool,
}

impl KeyIndex {
    /// Also gives the number of each row's key.
    pub fn new(keys: Vec<Key>, right: &Table, nulls_equal: bool) -> PolarsResult<(Self, Vec<IdxSize>)> {
        let mut index = Self { keys, numbering: Numbering::default(), nulls_equal };
        let values = index.keys.iter().map(|key| right.values(&key.right)).collect::<PolarsResult<_>>()?;
        let groups = index.numbering.add(&index.columns(values)?, right.height())?;
        Ok((index, groups))
    }

    fn columns(&self, values: Vec<Values>) -> PolarsResult<Vec<Column>> {
        let each = self.keys.iter().zip(values).map(|(key, values)| key.columns(values));
        Ok(each.collect::<PolarsResult<Vec<_>>>()?.concat())
    }

    fn left_columns(&self, left: &DataFrame) -> PolarsResult<Vec<Column>> {
        self.columns(self.keys.iter().map(|key| Values::of(left, &key.left)).collect::<PolarsResult<_>>()?)
    }

    /// The number of each row's key, if the second input has that key.
    pub fn find(&self, left: &DataFrame) -> PolarsResult<Vec<Option<IdxSize>>> {
        self.numbering.find(&self.left_columns(left)?, left.height(), self.nulls_equal)
    }

    /// As `find`, but a new key gets the next number.
    pub fn find_or_add(&mut self, left: &DataFrame) -> PolarsResult<Vec<Option<IdxSize>>> {
        self.numbering.add(&self.left_columns(left)?, left.height())?;
        self.find(left)
    }

    pub fn count(&self) -> usize {
        self.numbering.count()
    }
}
