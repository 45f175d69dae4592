//! The Verifier: splits and standardises an address, and says how it stands to the user's reference.

mod entry;
mod gazetteer;
mod reference;

use crate::nodes::prelude::*;
use crate::nodes::support::describing::{Describing, filled};
use crate::nodes::support::dictionaries::takes_dictionaries;
use crate::nodes::support::likeness::fraction;
use crate::text::phrases::Phrases;
use crate::text::postal::{Address, ELEMENTS, country};
use entry::Verdict;
use gazetteer::Gazetteer;
use reference::ReferenceColumns;

const REFERENCE: &str = "reference";

/// Splits and tidies postal addresses, and checks them against a table of streets that you supply. `Status` is Verified,
/// Corrected, Ambiguous, NotFound or NotChecked, and `Checked` lists the elements that the reference could confirm.
/// It does not know whether anyone lives there.
#[derive(Deserialize, JsonSchema)]
struct Verifier {
    /// Columns of free text, in the order of an envelope. They give the elements that have no column below.
    #[serde(default)]
    #[schemars(title = "Address lines", extend("vendor" = ["Input Address Format", "Address Lines"]))]
    lines: Vec<ColumnName>,
    /// The column of house numbers.
    #[schemars(extend("section" = "Or separate columns"))]
    number: Option<ColumnName>,
    /// The column of streets, with or without the number.
    #[schemars(extend("section" = "Or separate columns"))]
    street: Option<ColumnName>,
    /// The column of flats or suites.
    #[schemars(extend("section" = "Or separate columns"))]
    unit: Option<ColumnName>,
    /// The column of cities.
    #[schemars(extend("section" = "Or separate columns"))]
    city: Option<ColumnName>,
    /// The column of states or counties.
    #[schemars(extend("section" = "Or separate columns"))]
    region: Option<ColumnName>,
    /// The column of postcodes.
    #[schemars(extend("section" = "Or separate columns"))]
    postcode: Option<ColumnName>,
    /// The column of countries, by name or code.
    #[schemars(extend("section" = "Or separate columns"))]
    country: Option<ColumnName>,
    #[serde(flatten)]
    reference_columns: ReferenceColumns,
    /// The country of an address that names none, and of a reference without a column of countries.
    #[schemars(extend("vendor" = ["Default Country"], "placeholder" = "Unknown, or such as GB"))]
    default_country: Option<String>,
    /// The least score of a match, from 0 to 1.
    #[serde(default = "usual_score")]
    #[schemars(title = "Least similarity", extend("vendor" = ["Verification Level"], "advanced" = true))]
    min_similarity: Literal,
    /// Your own abbreviations, for a word of a street or a whole city, region or country. They come before the built-in ones.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Element Abbreviation"], "advanced" = true))]
    abbreviations: Vec<Abbreviation>,
    /// Goes before the name of each added column.
    #[serde(default)]
    #[schemars(extend("advanced" = true))]
    prefix: String,
}

default_texts!(usual_score: Literal = "0.85");

#[derive(Deserialize, JsonSchema)]
struct Abbreviation {
    /// As it is typed.
    short: String,
    /// As it should be.
    full: String,
}

inventory::submit!(Declaration {
    name: "verifier",
    title: "Verifier",
    group: Group::Quality,
    icon: "MAP_PIN",
    aliases: &["Verifier"],
    search_words: "address validation postal postcode zip street standardise verify correct",
    inputs: &[
        Input::new("input", "The rows with the addresses."),
        Input::new(REFERENCE, "The streets that exist. Without it, addresses are only split and tidied."),
    ],
    settings: Settings::of::<Verifier>(),
    not_needed: &[
        (
            &["Reference Data Location", "License Key", "Certified Mode"],
            "The reference is your own table, and nothing is certified."
        ),
        (&["Geocoding", "Enrichments"], "Look these up in your reference by the corrected elements."),
        (&["Suggestion List"], "A Fuzzy Lookup with max_matches gives the nearest streets."),
        (&["Casing Style"], "A match takes the reference's spelling. A Cleanse changes the case."),
    ],
    examples: &[Example {
        about: "A slip is corrected and the city filled in. A number beyond the street's is not found.",
        given: &[
            "line\n\"12 mian st, 99901\"\n\"120 Main Street, Alton\"",
            "street,numbers,city,postcode\nMain Street,1-99,Alton,99901"
        ],
        settings: "lines = [\"line\"]\n\n[nodes.result]\nkind = \"select\"\ninput = \"example\"\nkeep = [\"Address\", \"Status\", \"Changed\"]",
        gives: &[(
            "/result",
            "Address,Status,Changed\n\"12 Main Street, Alton, 99901\",Corrected,Street City\n\"120 Main Street, Alton\",NotFound,"
        )],
    }],
});

impl Step for Verifier {
    takes_dictionaries!();

    fn summary(&self) -> String {
        listed(
            self.lines
                .iter()
                .chain([&self.street, &self.city, &self.postcode].into_iter().flatten())
                .map(|name| &**name),
        )
    }

    fn use_of_name(&self, column: &str) -> NameUse {
        if self.reference_columns.seeks(column) { NameUse::Sought } else { NameUse::Plain }
    }

    fn gap(&self) -> Option<Diagnostic> {
        first_gap([(
            self.lines.is_empty() && self.street.is_none(),
            "lines",
            "Choose the address lines, or a column of streets.",
        )])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let given = [&self.number, &self.street, &self.unit, &self.city, &self.region, &self.postcode, &self.country];
        let (mut elements, mut reads, mut own) = (Vec::new(), Vec::new(), Phrases::new(false));
        for ((element, title), name) in
            ELEMENTS.into_iter().zip(given).filter_map(|(element, name)| Some((element, name.as_ref()?)))
        {
            elements.push(element);
            reads.push(context.column(&input.schema, name, &title.to_lowercase()));
        }
        reads.extend(context.columns(&input.schema, &self.lines, "lines").fields().cloned());
        self.abbreviations.iter().for_each(|Abbreviation { short, full }| _ = own.add(short, full));
        let (least, home) = (
            fraction(context, &self.min_similarity, "min_similarity"),
            self.default_country.as_deref().map(country).unwrap_or_default(),
        );
        let gazetteer = Gazetteer::new(context, &self.reference_columns, &own, home, least)?;
        let mut made = Describing::new(input, reads);
        let texts = ELEMENTS.map(|(_, name)| name).into_iter().chain(["Address", "Status", "Changed", "Checked"]);
        let added = texts.map(|name| (name, Type::TEXT)).chain([("Score", Type::Float)]);
        added.for_each(|(name, kind)| made.add(&format!("{}{name}", self.prefix), kind));
        made.by_batch(context, move |rows| {
            let mut judge = gazetteer.judge();
            let verify = |texts: &Vec<Option<&str>>| {
                let mut address = Address::default();
                elements
                    .iter()
                    .zip(texts)
                    .for_each(|(element, text)| address[*element] = text.unwrap_or_default().trim().to_owned());
                address.read_lines(&texts[elements.len()..].iter().flatten().copied().collect::<Vec<_>>().join("\n"));
                address.split_street();
                address.standardise(&own);
                let Verdict { status, changed, checked, score } = judge(&mut address);
                let others = [address.formatted(), format!("{status:?}"), changed.join(" "), checked.join(" ")];
                ELEMENTS
                    .map(|(element, _)| address[element].clone())
                    .into_iter()
                    .chain(others)
                    .map(filled)
                    .chain([score.into()])
                    .collect()
            };
            rows.iter().map(verify).collect()
        });
        Ok(())
    }
}
