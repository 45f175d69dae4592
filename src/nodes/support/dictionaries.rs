//! Dictionaries: any tables that are wired to a node's input `dictionaries`. A setting names one by a column of it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::settings::ColumnName;
use crate::diagnostic::Diagnostic;
use crate::nodes::{Context, Input, Stream};
use crate::spelling::no_column;
use crate::text::phrases::Phrases;
use crate::values::format::quoted;
use crate::values::{Field, Table};

pub const DICTIONARIES: &str = "dictionaries";
pub const WITH_DICTIONARIES: &[Input] = &[
    Input::ONE[0],
    Input {
        many: true,
        ..Input::new(DICTIONARIES, "Tables with a column of valid values, and others of their variants.")
    },
];

/// The methods of a `Step` that has this input.
macro_rules! takes_dictionaries {
    () => {
        fn needs_all_of(&self, input: &str) -> bool {
            input != "input"
        }

        fn holds(&self, input: &str) -> bool {
            input != "input"
        }

        fn can_do_without(&self, input: &str) -> bool {
            input != "input"
        }
    };
}
pub(crate) use takes_dictionaries;

#[derive(Default, Deserialize, JsonSchema)]
pub struct Dictionary {
    /// The column of valid values, in a table that is wired to `dictionaries`.
    #[schemars(extend("of" = "second", "vendor" = ["Dictionary", "Valid Column"], "own_line" = true, "when" = ["find", "dictionary"], "placeholder" = "Choose…"))]
    pub dictionary: Option<ColumnName>,
    /// Its columns of other spellings. If this is not set, all its other columns of text are.
    #[schemars(extend("of" = "second", "advanced" = true, "when" = ["find", "dictionary"]))]
    pub variants: Option<Vec<ColumnName>>,
    /// Which of the wires, from 1, if several have a column of that name.
    #[schemars(extend("advanced" = true, "when" = ["find", "dictionary"], "placeholder" = "The one that has it"))]
    pub wire: Option<u32>,
}

/// The table that has a column, and that column. What is wrong is reported.
pub fn table_with(
    context: &mut Context,
    name: &str,
    wire: Option<u32>,
    property: &str,
) -> Result<Option<(Table, Field)>, Diagnostic> {
    let wired = context
        .inputs
        .get(DICTIONARIES)
        .into_iter()
        .flatten()
        .zip(1..)
        .filter(|(_, own)| wire.is_none_or(|wire| wire == *own));
    let wired: Vec<Stream> = wired.map(|(rows, _)| rows.clone()).collect();
    let having: Vec<(&Stream, &Field)> = wired.iter().filter_map(|rows| Some((rows, rows.schema.get(name)?))).collect();
    let problem = match &having[..] {
        [(rows, field)] => return Ok(Some((context.collect((*rows).clone())?, (*field).clone()))),
        [] if wired.is_empty() => format!("Wire a table with the column \"{name}\" to dictionaries."),
        [] => no_column(name, wired.iter().flat_map(|rows| rows.schema.names())),
        _ => format!(
            "Several dictionaries have a column \"{name}\". Give it another name in all but one, with a Select."
        ),
    };
    context.refuse(property, problem);
    Ok(None)
}

impl Dictionary {
    /// Of one column alone.
    pub fn of(name: &ColumnName) -> Self {
        Self { dictionary: Some(name.clone()), variants: Some(Vec::new()), wire: None }
    }

    /// `property` is the path of `dictionary`. With `replaces`, a variant must stand for only one valid value.
    pub fn phrases(
        &self,
        context: &mut Context,
        match_case: bool,
        replaces: bool,
        property: &str,
    ) -> Result<Phrases, Diagnostic> {
        let mut phrases = Phrases::new(match_case);
        let Some(name) = &self.dictionary else {
            context.refuse(property, "Choose the dictionary's column of valid values.");
            return Ok(phrases);
        };
        let Some((table, field)) = table_with(context, name, self.wire, property)? else { return Ok(phrases) };
        let of_variants = format!("{}variants", property.trim_end_matches("dictionary"));
        let variants = self.variants.as_ref().map_or_else(
            || table.schema.fields().filter(|own| own.kind.is_text()).cloned().collect(),
            |names| context.columns(&table.schema, names, &of_variants),
        );
        context.consults(property, &table.schema, variants.fields().chain([&field]));
        let valid = table.values(&field)?.shown()?;
        valid.texts()?.iter().flatten().for_each(|valid| _ = phrases.add(valid, valid.trim()));
        let own = Phrases::clone(&phrases);
        for variants in
            variants.fields().filter(|other| other.name != field.name && table.schema.get(&other.name).is_some())
        {
            let variants = table.values(variants)?.shown()?;
            // A valid value stays itself, even where it is another's variant.
            let each =
                variants.texts()?.iter().zip(valid.texts()?.iter()).filter_map(|(variant, valid)| variant.zip(valid));
            for (variant, valid) in each.filter(|(variant, _)| own.whole(variant).is_none()) {
                if let Some(other) =
                    phrases.add(variant, valid.trim()).filter(|other| replaces && *other != valid.trim())
                {
                    let [variant, valid, other] = [variant, valid, other].map(quoted);
                    let message = format!(
                        "In the dictionary, {variant} stands for both {other} and {valid}. Remove one, or choose the columns in variants."
                    );
                    return Err(Diagnostic::error(message).at(property));
                }
            }
        }
        Ok(phrases)
    }
}
