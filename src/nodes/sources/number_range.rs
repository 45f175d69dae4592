use crate::nodes::prelude::*;
use crate::nodes::support::generated::generate;
use crate::values::Places;
use crate::values::decimal::Rounding;
use crate::values::parse::{self, Number};

/// Gives a row for each number from one to another. Decimals are exact.
#[derive(Deserialize, JsonSchema)]
struct NumberRange {
    /// The first number.
    #[serde(default = "one")]
    from: Literal,
    /// The last number, if a step lands on it.
    to: Literal,
    /// What is added for each row. If it is negative, the numbers go down.
    #[serde(default = "one")]
    step: Literal,
    /// The name of the column.
    #[serde(default = "number")]
    #[schemars(title = "Numbers go to")]
    name: String,
}

default_texts!(one: Literal = "1", number: String = "number");

inventory::submit!(Declaration {
    name: "number_range",
    title: "Number Range",
    group: Group::Sources,
    icon: "RULER",
    aliases: &[],
    search_words: "generate rows series integers tally numbers sequence",
    inputs: &[],
    settings: Settings::of::<NumberRange>(),
    not_needed: &[],
    examples: &[Example {
        about: "Tenths add up exactly.",
        given: &[],
        settings: "from = 0\nto = 0.3\nstep = 0.1\nname = \"rate\"",
        gives: &[(MAIN, "rate\n0.0\n0.1\n0.2\n0.3")],
    }],
});

impl Step for NumberRange {
    fn summary(&self) -> String {
        if self.to.is_empty() { String::new() } else { format!("{} to {}", &*self.from, &*self.to) }
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        const MOST_DIGITS: u32 = 18;
        let misfit = |property| {
            Diagnostic::error(format!(
                "Write a number with at most {MOST_DIGITS} digits before the point and {MOST_DIGITS} after it."
            ))
            .at(property)
        };
        let read = |text: &str, property| {
            let is_small = |number: &Number| {
                number
                    .at_scale(0, Rounding::TowardZero)
                    .is_some_and(|whole| whole.digits.unsigned_abs() < 10_u128.pow(MOST_DIGITS))
            };
            parse::number(text)
                .filter(|number| number.exact && number.scale <= MOST_DIGITS as i32 && is_small(number))
                .ok_or_else(|| misfit(property))
        };
        let (from, to, step) = (read(&self.from, "from")?, read(&self.to, "to")?, read(&self.step, "step")?);
        let digits =
            |number: Number, scale| number.at_scale(scale, Rounding::TowardZero).map_or(0, |scaled| scaled.digits);
        let [start, end, stride] = [from, to, step].map(|number| digits(number, MOST_DIGITS as i32));
        if stride == 0 {
            return Err(Diagnostic::error("The step cannot be 0.").at("step"));
        }
        let count =
            if (end - start).signum() == -stride.signum() { 0 } else { ((end - start) / stride).unsigned_abs() + 1 };
        if count == 0 {
            context.report(Diagnostic::warning("The steps lead away from this number, so there are no rows.").at("to"));
        }
        let scale = from.scale.max(step.scale).max(0);
        let kind =
            if scale == 0 { Type::INTEGER } else { Type::decimal(MOST_DIGITS as u8, scale as u8, Places::Fixed) };
        let (from, step) = (digits(from, scale), digits(step, scale));
        generate(context, count, [Field::new(&self.name, kind)].into_iter().collect(), move |_, rows| {
            Values::from_cells(kind, rows.iter().map(|row| Some(from + i128::from(row?) * step)))
        })
    }
}
