//! The columns of a person's name.

use hashbrown::HashMap;

use crate::nodes::prelude::*;
use crate::nodes::support::describing::{Describing, filled, texts_of};
use crate::nodes::support::dictionaries::table_with;
use crate::text::person::Person;

#[derive(Deserialize, JsonSchema)]
pub struct Names {
    /// The family name comes first even without a comma, as in Hungarian or Chinese.
    #[serde(default)]
    #[schemars(title = "The family name comes first", extend("vendor" = ["Locale", "Input Format"], "when" = ["mode", "person_name"]))]
    family_first: bool,
    /// A dictionary's column of first names. With `genders`, it adds the column `Gender`. Nothing else is guessed.
    #[schemars(extend("of" = "second", "when" = ["mode", "person_name"]))]
    first_names: Option<ColumnName>,
    /// The column beside it that has each name's gender. A name with several gets none.
    #[schemars(extend("of" = "second", "vendor" = ["Gender"], "when" = ["mode", "person_name"]))]
    genders: Option<ColumnName>,
}

type Genders = HashMap<String, Option<String>>;

impl Names {
    fn genders(&self, context: &mut Context) -> Result<Option<Genders>, Diagnostic> {
        let Some((names, genders)) = self.first_names.as_ref().zip(self.genders.as_ref()) else {
            (self.first_names != self.genders)
                .then(|| context.refuse("genders", "Choose both first_names and genders, or neither."));
            return Ok(None);
        };
        let Some((table, names)) = table_with(context, names, None, "first_names")? else { return Ok(None) };
        let (genders, mut known) = (context.column(&table.schema, genders, "genders"), Genders::new());
        context.consults("genders", &table.schema, [&names, &genders]);
        if !context.has_errors() {
            let texts = texts_of(&table.frame, [&names, &genders])?;
            for (name, gender) in crate::values::zip(texts[0].texts()?.iter(), texts[1].texts()?.iter()).flatten() {
                known
                    .entry(name.trim().to_lowercase())
                    .or_insert(Some(gender.to_owned()))
                    .take_if(|other| other != gender);
            }
        }
        Ok(Some(known))
    }

    pub fn lower(&self, context: &mut Context, mut made: Describing, prefix: &str) -> Result<(), Diagnostic> {
        let (genders, family_first) = (self.genders(context)?, self.family_first);
        let parts = Person::default().parts().map(|(name, _)| name).into_iter();
        let names = parts.chain(["Greeting", "Pattern", "Unparsed"]).chain(genders.as_ref().map(|_| "Gender"));
        names.for_each(|name| made.add(&format!("{prefix}{name}"), Type::TEXT));
        made.by_row(context, move |texts| {
            let text = texts[0].unwrap_or_default().trim();
            let (person, unparsed) =
                Person::read(text, family_first).map_or((Person::default(), text), |person| (person, ""));
            let pattern: Vec<&str> =
                person.parts().into_iter().filter(|(_, words)| !words.is_empty()).map(|(name, _)| name).collect();
            let gender = || genders.as_ref()?.get(&person.first.first()?.to_lowercase())?.clone();
            let others = [person.greeting(), pattern.join(" "), unparsed.to_owned(), gender().unwrap_or_default()];
            person.parts().map(|(_, words)| words.join(" ")).into_iter().chain(others).map(filled).collect()
        });
        Ok(())
    }
}
