//! Reads the reference's columns into entries.

use super::REFERENCE;
use super::entry::{Entry, Houses};
use crate::nodes::prelude::*;
use crate::text::phrases::Phrases;
use crate::text::postal::Element::*;
use crate::text::postal::{Address, key};
use crate::values::format::{grouped, quoted};

#[derive(Deserialize, JsonSchema)]
pub struct ReferenceColumns {
    /// The reference's streets. Without a column of numbers, they may have a house number.
    #[schemars(title = "Street", extend("of" = "second", "section" = "Columns of the reference", "placeholder" = "Named street"))]
    reference_street: Option<ColumnName>,
    /// Its house numbers: such as `12`, `1-99` or `2, 4, 10-20`, or the first of a range. A blank allows any.
    #[schemars(title = "Numbers", extend("of" = "second", "section" = "Columns of the reference", "placeholder" = "Named numbers or number"))]
    reference_numbers: Option<ColumnName>,
    /// The last number of a range, if that has a column of its own.
    #[schemars(title = "Last number", extend("of" = "second", "section" = "Columns of the reference", "placeholder" = "Named last_number"))]
    reference_last_number: Option<ColumnName>,
    /// Its cities.
    #[schemars(title = "City", extend("of" = "second", "section" = "Columns of the reference", "placeholder" = "Named city"))]
    reference_city: Option<ColumnName>,
    /// Its states or counties.
    #[schemars(title = "Region", extend("of" = "second", "section" = "Columns of the reference", "placeholder" = "Named region"))]
    reference_region: Option<ColumnName>,
    /// Its postcodes.
    #[schemars(title = "Postcode", extend("of" = "second", "section" = "Columns of the reference", "placeholder" = "Named postcode"))]
    reference_postcode: Option<ColumnName>,
    /// Its countries.
    #[schemars(title = "Country", extend("of" = "second", "section" = "Columns of the reference", "placeholder" = "Named country"))]
    reference_country: Option<ColumnName>,
}

fn is_called(name: &str, usual: &str) -> bool {
    key(name).trim_end_matches('s') == key(usual).trim_end_matches('s')
}

impl ReferenceColumns {
    /// Each setting, and the name of the column to take without it.
    fn wanted(&self) -> [(&Option<ColumnName>, &'static str); 7] {
        [
            (&self.reference_street, "street"),
            (&self.reference_city, "city"),
            (&self.reference_region, "region"),
            (&self.reference_postcode, "postcode"),
            (&self.reference_country, "country"),
            (&self.reference_numbers, "numbers"),
            (&self.reference_last_number, "last_number"),
        ]
    }

    pub fn seeks(&self, column: &str) -> bool {
        self.wanted().iter().any(|(name, usual)| name.is_none() && is_called(column, usual))
    }

    pub fn entries(&self, context: &mut Context, own: &Phrases, home: &str) -> Result<Vec<Entry>, Diagnostic> {
        let Some(table) = context.inputs.contains_key(REFERENCE).then(|| context.table(REFERENCE)).transpose()? else {
            return Ok(Vec::new());
        };
        let fields = self.wanted().map(|(name, usual)| match name {
            Some(name) => Some(context.column(&table.schema, name, &format!("reference_{usual}"))),
            None => table.schema.fields().find(|field| is_called(&field.name, usual)).cloned(),
        });
        fields[0].is_none().then(|| context.refuse("reference_street", "Choose the reference's column of streets."));
        (fields[1].is_none() && fields[3].is_none())
            .then(|| context.refuse("reference_postcode", "Choose the reference's column of postcodes, or of cities."));
        context.consults(REFERENCE, &table.schema, fields.iter().flatten());
        if context.has_errors() {
            return Ok(Vec::new());
        }
        let text = |field: &Option<Field>| {
            field.as_ref().map_or(Ok(Values::nulls(Type::TEXT, table.height())), |field| table.values(field)?.shown())
        };
        let columns = fields.iter().map(text).collect::<PolarsResult<Vec<_>>>()?;
        let entry = |row: usize| {
            let cell = |at: usize| columns[at].texts().ok().and_then(|texts| texts.get(row)).unwrap_or_default().trim();
            let mut spelt = Address::default();
            [Street, City, Region, Postcode, Country]
                .into_iter()
                .enumerate()
                .for_each(|(at, element)| spelt[element] = cell(at).to_owned());
            fields[5].is_none().then(|| spelt.split_street());
            let mut standard = spelt.clone();
            standard.standardise(own);
            standard[Country].is_empty().then(|| home.clone_into(&mut standard[Country]));
            let listed = [&*spelt[Number], cell(5), cell(6)]
                .into_iter()
                .filter(|own| !own.is_empty())
                .collect::<Vec<_>>()
                .join("-");
            let Some(numbers) =
                listed.split([',', ';']).filter(|own| !own.trim().is_empty()).map(Houses::read).collect()
            else {
                let message = format!(
                    "Row {} of the reference: {} is no house number, and no range such as 1-99.",
                    grouped(row as u64 + 1),
                    quoted(&listed)
                );
                return Err(Diagnostic::error(message).at("reference_numbers"));
            };
            Ok(Entry { spelt, standard, numbers })
        };
        (0..table.height()).map(entry).collect()
    }
}
