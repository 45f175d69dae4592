//! A cell or a condition, compiled against the columns.

use polars::prelude::BooleanChunked;

use super::cell::{Choice, Test, has_comma_in_number};
use crate::expression::{Formula, is_true, literal, spell_column};
use crate::nodes::prelude::*;
use crate::nodes::support::dictionaries::Dictionary;
use crate::text::phrases::Phrases;
use crate::values::Computed;

/// It holds where the formula does or the value is in a dictionary, or with `is_negated` where neither is so.
pub struct RowTest {
    formula: Formula,
    dictionaries: Vec<(Field, Phrases)>,
    is_negated: bool,
}

impl RowTest {
    pub fn of(formula: Formula) -> Self {
        Self { formula, dictionaries: Vec::new(), is_negated: false }
    }

    /// There is none for a cell that tests nothing, or that has a problem.
    pub fn of_cell(
        context: &mut Context,
        schema: &Schema,
        (name, text): (&str, &str),
        ignores_case: bool,
        property: &str,
    ) -> Result<Option<Self>, Diagnostic> {
        let field = context.column(schema, &ColumnName(name.to_owned()), property);
        let test = match Test::read(text) {
            Ok(_) if field.kind.is_number() && has_comma_in_number(text) => {
                Err("Write a number without commas, and a space after a comma that parts values.")
            }
            read => read,
        };
        let Ok(Some(Test { is_negated, choices })) = test.map_err(|problem| context.refuse(property, problem)) else {
            return Ok(None);
        };
        let folded = |text: String| if ignores_case && field.kind.is_text() { format!("LOWER({text})") } else { text };
        let (own, dialect) = (folded(spell_column(name)), context.around.scope.dialect);
        let compared = |operator: &str, value: &str| {
            Ok::<_, String>(format!("{own} {operator} {}", folded(literal(value, field.kind, dialect)?)))
        };
        let (mut parts, mut dictionaries) = (Vec::new(), Vec::new());
        for choice in choices {
            parts.push(match choice {
                Choice::Blank if field.kind.is_text() => Ok(format!("ISNULL({own}) || TRIM({own}) == \"\"")),
                Choice::Blank => Ok(format!("ISNULL({own})")),
                Choice::Compare(operator, value) => compared(operator, value),
                Choice::Between(low, high) => {
                    compared(">=", low).and_then(|low| Ok(format!("{low} && {}", compared("<=", high)?)))
                }
                Choice::In(name) => {
                    dictionaries.push((
                        field.clone(),
                        Dictionary::of(&ColumnName(name.to_owned())).phrases(context, false, false, property)?,
                    ));
                    Ok("FALSE".to_owned())
                }
            });
        }
        let Ok(parts) =
            parts.into_iter().collect::<Result<Vec<_>, _>>().map_err(|problem| context.report_types(property, problem))
        else {
            return Ok(None);
        };
        // NULL is in no list, and so meets a test that is turned round.
        let text = Expression(format!("({})", parts.join(") || (")));
        let formula =
            (schema.get(name).is_some()).then(|| context.formula(schema, &text, property, Formula::condition));
        Ok(formula.map(|formula| Self { formula, dictionaries, is_negated }))
    }

    pub fn columns(&self) -> Vec<String> {
        self.formula
            .columns()
            .into_iter()
            .chain(self.dictionaries.iter().map(|(field, _)| field.name.clone()))
            .collect()
    }

    pub fn evaluate(&self, batch: &DataFrame) -> PolarsResult<Computed> {
        let Computed { values, faults } = self.formula.evaluate(batch)?;
        let mut holds = is_true(values.booleans()?)?;
        for (field, phrases) in &self.dictionaries {
            let texts = Values::of(batch, field)?.shown()?;
            holds = holds
                | texts
                    .texts()?
                    .iter()
                    .map(|text| text.and_then(|text| phrases.whole(text)).is_some())
                    .collect::<BooleanChunked>();
        }
        Ok(Computed { values: Values::from_booleans(if self.is_negated { !holds } else { holds }), faults })
    }
}
