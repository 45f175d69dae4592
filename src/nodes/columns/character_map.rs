use crate::nodes::prelude::*;
use crate::values::convert::{Rules, convert};
use crate::values::format::quoted;
use crate::values::{compute, letters};

/// Changes the case, width or script of text, in place or into a new column.
#[derive(Deserialize, JsonSchema)]
struct CharacterMap {
    /// The columns to map. Each mapping reads the input, so one column can be mapped in several ways.
    #[schemars(title = "Map")]
    columns: Vec<Mapping>,
    /// The language whose rules `linguistic_casing` follows. Turkish (`tr`) and Azerbaijani (`az`) have their own.
    #[schemars(extend("vendor" = ["LocaleID"], "advanced" = true, "placeholder" = "Such as tr"))]
    language: Option<String>,
    #[serde(flatten)]
    handling: Handling,
}

#[derive(Deserialize, JsonSchema)]
struct Mapping {
    /// The column of text.
    #[schemars(extend("vendor" = ["InputColumnLineageId"]))]
    column: ColumnName,
    /// A new column for the result. Without one, the column is changed in place.
    #[schemars(title = "As", extend("placeholder" = "In place"))]
    name: Option<String>,
    /// What to do, in this order.
    #[schemars(extend("vendor" = ["MapFlags"]))]
    operations: Vec<Operation>,
    #[serde(flatten)]
    handling: OwnHandling,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
    /// Capitals.
    Uppercase,
    /// Small letters.
    Lowercase,
    /// Full-width letters, digits and katakana become half-width.
    HalfWidth,
    /// The reverse of `half_width`.
    FullWidth,
    /// Katakana become hiragana.
    Hiragana,
    /// Hiragana become katakana.
    Katakana,
    /// Traditional Chinese characters become simplified ones.
    #[schemars(title = "Simplified Chinese")]
    SimplifiedChinese,
    /// Simplified Chinese characters become traditional ones, by the words that they stand in.
    #[schemars(title = "Traditional Chinese")]
    TraditionalChinese,
    /// `uppercase` and `lowercase` follow the node's `language`.
    LinguisticCasing,
    /// Swaps the two bytes of each UTF-16 unit. It is a row error if that gives no text.
    ByteReversal,
}

use Operation::*;

const OPPOSITES: [[Operation; 2]; 4] =
    [[Uppercase, Lowercase], [HalfWidth, FullWidth], [Hiragana, Katakana], [SimplifiedChinese, TraditionalChinese]];

inventory::submit!(Declaration {
    name: "character_map",
    title: "Character Map",
    group: Group::Columns,
    icon: "TRANSLATE",
    aliases: &["Character Map"],
    search_words: "upper lower case capitals half full width kana chinese japanese",
    inputs: Input::ONE,
    settings: Settings::of::<CharacterMap>(),
    not_needed: &[],
    examples: &[Example {
        about: "Wide letters become plain ones in place, and capitals go to a new column.",
        given: &["word\nＡｂ１\nécole"],
        settings: "columns = [\n    { column = \"word\", operations = [\"half_width\"] },\n    \
                   { column = \"word\", name = \"key\", operations = [\"half_width\", \"uppercase\"] },\n]",
        gives: &[(MAIN, "word,key\nAb1,AB1\nécole,ÉCOLE")],
    }],
});

impl Operation {
    fn apply(self, text: &str, is_turkic: bool) -> Result<String, Fault> {
        Ok(match self {
            Uppercase if is_turkic => text.replace('i', "İ").to_uppercase(),
            Lowercase if is_turkic => text.replace("I\u{307}", "i").replace('İ', "i").replace('I', "ı").to_lowercase(),
            Uppercase => text.to_uppercase(),
            Lowercase => text.to_lowercase(),
            HalfWidth => letters::half_width(text),
            FullWidth => letters::full_width(text),
            Hiragana => letters::hiragana(text),
            Katakana => letters::katakana(text),
            SimplifiedChinese => hanconv::t2s(text),
            TraditionalChinese => hanconv::s2t(text),
            LinguisticCasing => text.to_owned(),
            ByteReversal => char::decode_utf16(text.encode_utf16().map(u16::swap_bytes))
                .collect::<Result<_, _>>()
                .map_err(|_| {
                    Fault::new(code::CANNOT_CONVERT, format!("with its bytes swapped, {} is no text", quoted(text)))
                })?,
        })
    }
}

impl CharacterMap {
    fn contradiction(&self, operations: &[Operation]) -> Option<String> {
        let has = |operation| operations.contains(operation);
        if let Some([a, b]) = OPPOSITES.iter().find(|pair| pair.iter().all(has)) {
            return Some(format!("{} and {} undo each other. Choose one.", choice_name(*a), choice_name(*b)));
        }
        let lacks = [
            (!OPPOSITES[0].iter().any(has), "uppercase or lowercase beside it"),
            (self.language.is_none(), "the node's language, such as \"tr\""),
        ];
        lacks
            .iter()
            .find(|(is_lacking, _)| *is_lacking && has(&LinguisticCasing))
            .map(|(_, what)| format!("linguistic_casing needs {what}."))
    }
}

impl Step for CharacterMap {
    fn summary(&self) -> String {
        listed(self.columns.iter().map(|mapping| &*mapping.column))
    }

    fn outputs(&self) -> Vec<Output> {
        vec![
            Output::new(MAIN),
            Output::errors(self.columns.iter().any(|mapping| self.handling.with(mapping.handling).redirects())),
        ]
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let (mut schema, mut step, mut mappings) = (input.schema.clone(), RowStep::default(), Vec::new());
        let language =
            self.language.as_deref().and_then(|tag| tag.split(['-', '_']).next()).unwrap_or_default().to_lowercase();
        if self.language.is_some() && self.columns.iter().all(|mapping| !mapping.operations.contains(&LinguisticCasing))
        {
            context
                .report(Diagnostic::warning("This has no effect until a column has linguistic_casing.").at("language"));
        }
        for (at, mapping) in self.columns.iter().enumerate() {
            let property = format!("columns[{at}]");
            let field = context.column(&input.schema, &mapping.column, &format!("{property}.column"));
            if !field.kind.is_text() && field.kind != Type::Empty {
                let message =
                    format!("\"{}\" is {}, not text. Pin it as text in its source's types.", field.name, field.kind);
                context.report_types(&format!("{property}.column"), message);
            }
            self.contradiction(&mapping.operations)
                .into_iter()
                .for_each(|message| context.refuse(&format!("{property}.operations"), message));
            let name = mapping
                .name
                .as_ref()
                .filter(|name| **name != field.name)
                .map_or(field.name.clone(), |name| schema.add_like(name, &field));
            if step.gives.iter().any(|(other, _)| *other == physical_name(&name)) {
                context.refuse(
                    &property,
                    format!("\"{name}\" is changed in place already. List all operations there, or name a new column."),
                );
            }
            let blame = Blame::column(&name, &property, Some(self.handling.with(mapping.handling)));
            step.convert(&input, &field.name, Field::new(name, field.kind), blame);
            let is_turkic = mapping.operations.contains(&LinguisticCasing) && matches!(language.as_str(), "tr" | "az");
            mappings.push((field, mapping.operations.clone(), is_turkic));
        }
        let frame = step.apply(context, &input, move |batch| {
            RowFault::of_columns(mappings.iter().map(|(field, operations, is_turkic)| {
                let map = |text: &str| {
                    Ok(operations.iter().try_fold(text.to_owned(), |text, each| each.apply(&text, *is_turkic))?)
                };
                compute(Type::TEXT, Values::of(batch, field)?.texts()?.iter(), map)?
                    .then(|texts| convert(texts, field.kind, Rules::LOSSLESS))
            }))
        });
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
