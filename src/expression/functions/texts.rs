//! Functions of text. Positions start at 1 and count characters.

use std::borrow::Cow;

use super::Want::{Text, Whole};
use super::{Call, Error, Function, Term, at_least};
use crate::values::{Fault, Outcome, Type, Values, code, compute, zip};

const MAX_MEGABYTES: usize = 64;

pub const FUNCTIONS: &[Function] = &[
    Function {
        signature: "LEN(text)",
        help: "The number of characters, spaces included.",
        example: ("LEN(\"Zoë \")", "4"),
        takes: &[Text],
        build: |call| {
            call.counts(|values, kind| compute(kind, values[0].texts()?.iter(), |text| Ok(text.chars().count() as i64)))
        },
    },
    Function {
        signature: "UPPER(text)",
        help: "In capitals. Each character stays one character.",
        example: ("UPPER(\"Straße\")", "STRAßE"),
        takes: &[Text],
        build: |call| each(call, |text| recase(text, str::to_ascii_uppercase, char::to_uppercase)),
    },
    Function {
        signature: "LOWER(text)",
        help: "In small letters.",
        example: ("LOWER(\"ÉCOLE\")", "école"),
        takes: &[Text],
        build: |call| each(call, |text| recase(text, str::to_ascii_lowercase, char::to_lowercase)),
    },
    Function {
        signature: "TRIM(text)",
        help: "Without spaces at either end.",
        example: ("TRIM(\"  a b \")", "a b"),
        takes: &[Text],
        build: |call| each(call, |text| text.trim_matches(' ').into()),
    },
    Function {
        signature: "LTRIM(text)",
        help: "Without spaces at the start.",
        example: ("LTRIM(\"  a \") + \"!\"", "a !"),
        takes: &[Text],
        build: |call| each(call, |text| text.trim_start_matches(' ').into()),
    },
    Function {
        signature: "RTRIM(text)",
        help: "Without spaces at the end.",
        example: ("RTRIM(\"a  \") + \"!\"", "a!"),
        takes: &[Text],
        build: |call| each(call, |text| text.trim_end_matches(' ').into()),
    },
    Function {
        signature: "LEFT(text, count)",
        help: "The first characters.",
        example: ("LEFT(\"Lisbon\", 3)", "Lis"),
        takes: &[Text, Whole],
        build: |call| with_count(call, |text, count| Ok(split_after(text, count).0.into())),
    },
    Function {
        signature: "RIGHT(text, count)",
        help: "The last characters.",
        example: ("RIGHT(\"Lisbon\", 3)", "bon"),
        takes: &[Text, Whole],
        build: |call| {
            with_count(call, |text, count| Ok(split_after(text, text.chars().count().saturating_sub(count)).1.into()))
        },
    },
    Function {
        signature: "SUBSTRING(text, start, count)",
        help: "The characters from a position on.",
        example: ("SUBSTRING(\"Lisbon\", 2, 3)", "isb"),
        takes: &[Text, Whole, Whole],
        build: |call| {
            call.gives(Type::TEXT, |values, kind| {
                let (starts, counts) = (values[1].digits()?, values[2].digits()?);
                compute(
                    kind,
                    zip(values[0].texts()?.iter(), zip(starts.iter(), counts.iter())),
                    |(text, (start, count))| {
                        let rest = split_after(text, at_least(1, start, "the start of SUBSTRING")? - 1).1;
                        Ok(split_after(rest, at_least(0, count, "the count of SUBSTRING")?).0)
                    },
                )
            })
        },
    },
    Function {
        signature: "FINDSTRING(text, part, occurrence)",
        help: "The position of that occurrence of the part, or 0.",
        example: ("FINDSTRING(\"a-b-c\", \"-\", 2)", "4"),
        takes: &[Text, Text, Whole],
        build: |call| {
            call.counts(|values, kind| {
                let pairs = zip(values[0].texts()?.iter(), values[1].texts()?.iter());
                compute(kind, zip(pairs, values[2].digits()?.iter()), |((text, part), occurrence)| {
                    let skipped = at_least(1, occurrence, "the occurrence of FINDSTRING")? - 1;
                    let starts = text.char_indices().zip(1_i64..);
                    let mut found = starts.filter(|((at, _), _)| !part.is_empty() && text[*at..].starts_with(part));
                    Ok(found.nth(skipped).map_or(0, |(_, position)| position))
                })
            })
        },
    },
    Function {
        signature: "REPLACE(text, part, replacement)",
        help: "With every occurrence of the part replaced.",
        example: ("REPLACE(\"1,5\", \",\", \".\")", "1.5"),
        takes: &[Text, Text, Text],
        build: |call| {
            call.gives(Type::TEXT, |values, kind| {
                let changes = zip(values[1].texts()?.iter(), values[2].texts()?.iter());
                compute(kind, zip(values[0].texts()?.iter(), changes), |(text, (part, replacement))| {
                    if part.is_empty() || !text.contains(part) {
                        return Ok(Cow::from(text));
                    }
                    within_limit(text.matches(part).count().saturating_mul(replacement.len()))?;
                    Ok(text.replace(part, replacement).into())
                })
            })
        },
    },
    Function {
        signature: "REPLICATE(text, count)",
        help: "The text repeated.",
        example: ("REPLICATE(\"0\", 3)", "000"),
        takes: &[Text, Whole],
        build: |call| {
            with_count(call, |text, count| {
                within_limit(text.len().saturating_mul(count))?;
                Ok(if text.is_empty() { text.into() } else { text.repeat(count).into() })
            })
        },
    },
    Function {
        signature: "REVERSE(text)",
        help: "The characters in reverse order.",
        example: ("REVERSE(\"abc\")", "cba"),
        takes: &[Text],
        build: |call| each(call, |text| text.chars().rev().collect::<String>().into()),
    },
    Function {
        signature: "TOKEN(text, separators, position)",
        help: "One of the pieces between separators, or empty text. Each character is a separator, and runs of them count as one.",
        example: ("TOKEN(\"a, b;c\", \", ;\", 2)", "b"),
        takes: &[Text, Text, Whole],
        build: |call| {
            call.gives(Type::TEXT, |values, kind| {
                let pairs = zip(values[0].texts()?.iter(), values[1].texts()?.iter());
                compute(kind, zip(pairs, values[2].digits()?.iter()), |((text, separators), position)| {
                    Ok(pieces(text, separators).nth(at_least(1, position, "the position of TOKEN")? - 1).unwrap_or(""))
                })
            })
        },
    },
    Function {
        signature: "TOKENCOUNT(text, separators)",
        help: "The number of pieces that TOKEN sees; 0 for NULL.",
        example: ("TOKENCOUNT(\"a,,b\", \",\")", "2"),
        takes: &[Text, Text],
        build: |call| {
            call.counts(|values, kind| {
                let texts = values[0].texts()?.iter().map(|text| text.or(Some("")));
                compute(kind, zip(texts, values[1].texts()?.iter()), |(text, separators)| {
                    Ok(pieces(text, separators).count() as i64)
                })
            })
        },
    },
    Function {
        signature: "CODEPOINT(text)",
        help: "The Unicode number of the first character; NULL for empty text.",
        example: ("CODEPOINT(\"A\")", "65"),
        takes: &[Text],
        build: |call| {
            call.counts(|values, kind| {
                let codes = values[0].texts()?.iter().map(|text| Some(i64::from(u32::from(text?.chars().next()?))));
                Ok(Values::from_cells(kind, codes)?.into())
            })
        },
    },
    Function {
        signature: "HEX(integer)",
        help: "In hexadecimal digits.",
        example: ("HEX(255)", "FF"),
        takes: &[Whole],
        build: |call| {
            let bits = if let Type::Integer(width) = call.arguments[0].kind { u32::from(width.bytes) * 8 } else { 128 };
            call.gives(Type::TEXT, move |values, kind| {
                compute(kind, values[0].digits()?.iter(), |integer| {
                    Ok(format!("{:X}", integer as u128 & u128::MAX >> (128 - bits)))
                })
            })
        },
    },
];

fn each(call: Call, change: fn(&str) -> Cow<'_, str>) -> Result<Term, Error> {
    call.gives(Type::TEXT, move |values, kind| compute(kind, values[0].texts()?.iter(), |text| Ok(change(text))))
}

fn with_count(call: Call, change: fn(&str, usize) -> Outcome<Cow<'_, str>>) -> Result<Term, Error> {
    call.gives(Type::TEXT, move |values, kind| {
        compute(kind, zip(values[0].texts()?.iter(), values[1].digits()?.iter()), |(text, count)| {
            change(text, at_least(0, count, "the count")?)
        })
    })
}

fn recase<I: ExactSizeIterator<Item = char>>(
    text: &str,
    ascii: fn(&str) -> String,
    any: fn(char) -> I,
) -> Cow<'_, str> {
    let one = |character| Some(any(character)).filter(|cased| cased.len() == 1).and_then(|mut cased| cased.next());
    if text.is_ascii() {
        ascii(text)
    } else {
        text.chars().map(|character| one(character).unwrap_or(character)).collect()
    }
    .into()
}

fn split_after(text: &str, count: usize) -> (&str, &str) {
    text.split_at(text.char_indices().nth(count).map_or(text.len(), |(at, _)| at))
}

fn pieces<'a>(text: &'a str, separators: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(|character| separators.contains(character)).filter(|piece| !piece.is_empty())
}

fn within_limit(bytes: usize) -> Result<(), Fault> {
    match bytes <= MAX_MEGABYTES << 20 {
        true => Ok(()),
        false => Err(Fault::new(code::FUNCTION_OVERFLOW, format!("the text would be longer than {MAX_MEGABYTES} MB"))),
    }
}
