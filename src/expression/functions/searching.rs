//! Functions that find, replace and split text.

use std::borrow::Cow;

use super::Want::{Flag, Text, Whole};
use super::call::at_least;
use super::texts::{Ruler, no_longer, small};
use super::{Call, Error, Function, Term};
use crate::expression::term::within_limit;
use crate::values::{Fault, Scalar, Type};

pub const FUNCTIONS: &[Function] = &[
    Function {
        form: "CONTAINS(text, part)",
        takes: &[Text],
        help: "Whether the part is in the text.",
        examples: &["CONTAINS('Lisbon', 'sb') => true"],
        build: |call| call.gives(Type::Boolean, |given| Ok(given.text(0).contains(given.text(1)).into())),
    },
    Function {
        form: "STARTS_WITH|STARTSWITH(text, part)",
        takes: &[Text],
        help: "Whether the text begins with the part.",
        examples: &["STARTS_WITH('Lisbon', 'lis') => false"],
        build: |call| call.gives(Type::Boolean, |given| Ok(given.text(0).starts_with(given.text(1)).into())),
    },
    Function {
        form: "ENDS_WITH|ENDSWITH(text, part)",
        takes: &[Text],
        help: "Whether the text ends with the part.",
        examples: &["ENDS_WITH('a.csv', '.csv') => true"],
        build: |call| call.gives(Type::Boolean, |given| Ok(given.text(0).ends_with(given.text(1)).into())),
    },
    Function {
        form: "EXACT(text, other)",
        takes: &[Text],
        help: "Whether the two are the same, as `=` says too.",
        examples: &["EXACT('a', 'A') => false"],
        build: |call| call.gives(Type::Boolean, |given| Ok((given.text(0) == given.text(1)).into())),
    },
    Function {
        form: "FINDSTRING(text, part, occurrence)",
        takes: &[Text, Text, Whole],
        help: "The position of that occurrence of the part, or 0.",
        examples: &["FINDSTRING('a-b-c', '-', 2) => 4"],
        build: |call| {
            let ruler = Ruler::of(call.scope);
            call.counts(move |given| {
                let nth = at_least(1, given.digits(2), "the occurrence of FINDSTRING")?;
                Ok(position(given.text(0), given.text(1), 1, nth, ruler).into())
            })
        },
    },
    Function {
        form: "INSTR(text, part, [start], [occurrence])",
        takes: &[Text, Text, Whole],
        help: "The position of the part, or 0. A negative start counts from the end, and searches backwards.",
        examples: &["INSTR('a.b.c', '.') => 2", "INSTR('a.b.c', '.', -1) => 4"],
        build: |call| {
            let ruler = Ruler::of(call.scope);
            call.counts(move |given| {
                let nth = at_least(1, given.digits_or(3, 1), "the occurrence of INSTR")?;
                Ok(position(given.text(0), given.text(1), given.digits_or(2, 1), nth, ruler).into())
            })
        },
    },
    Function {
        form: "FIND|CHARINDEX(part, text, [start])",
        takes: &[Text, Text, Whole],
        help: "The position of the part, or 0. The part comes first.",
        examples: &["FIND('@', 'ana@example.org') => 4"],
        build: |call| find(call, |text| text.into()),
    },
    Function {
        form: "SEARCH(part, text, [start])",
        takes: &[Text, Text, Whole],
        help: "As FIND, in any letter case.",
        examples: &["SEARCH('BON', 'Lisbon') => 4"],
        build: |call| find(call, |text| text.chars().map(small).collect()),
    },
    Function {
        form: "REPLACE|SUBSTITUTE(text, part, replacement)",
        takes: &[Text],
        help: "With every occurrence of the part replaced.",
        examples: &["REPLACE('1,5', ',', '.') => 1.5"],
        build: |call| {
            call.gives(
                Type::TEXT,
                |given| Ok(replace(given.text(0).into(), given.text(1), given.text(2), true)?.into()),
            )
        },
    },
    Function {
        form: "REPLACESTR(mind_case, text, part, replacement, ...)",
        takes: &[Flag, Text],
        help: "With each part in turn replaced by the last argument, or removed if that is NULL. A first argument of 0 ignores letter case.",
        examples: &["REPLACESTR(0, 'Mr Li, MRS Ng', 'mrs ', 'mr ', NULL) => Li, Ng"],
        build: |call| {
            call.always_gives(Type::TEXT, |given| {
                let (last, minds_case) = (given.values.len() - 1, given.values[0].is_true());
                let replaced = (2..last).try_fold(given.text(1).into(), |text, at| {
                    replace(text, given.text(at), given.text(last), minds_case)
                });
                Ok(Some(replaced?).filter(|_| !given.values[1].is_null()).into())
            })
        },
    },
    Function {
        form: "REPLACECHR(mind_case, text, characters, replacement)",
        takes: &[Flag, Text],
        help: "With each of the characters replaced by the replacement's first, or removed if that is NULL or empty.",
        examples: &["REPLACECHR(1, '(555) 01-23', '() -', NULL) => 5550123"],
        build: |call| {
            call.always_gives(Type::TEXT, |given| {
                let cased = |character| if given.values[0].is_true() { character } else { small(character) };
                let is_listed = |character| given.text(2).chars().any(|listed| cased(listed) == cased(character));
                let changed = given
                    .text(1)
                    .chars()
                    .filter_map(|own| if is_listed(own) { given.text(3).chars().next() } else { Some(own) });
                Ok((!given.values[1].is_null()).then(|| changed.collect::<String>()).into())
            })
        },
    },
    Function {
        form: "SPLIT_PART(text, separator, position)",
        takes: &[Text, Text, Whole],
        help: "One of the pieces between separators, or empty text. Empty pieces count, and a negative position counts from the end.",
        examples: &["SPLIT_PART('a,,c', ',', 3) => c", "SPLIT_PART('a.b.csv', '.', -1) => csv"],
        build: |call| {
            no_longer(call, |given| {
                let (text, separator, position) = (given.text(0), given.text(1), given.digits(2));
                let skipped = at_least(1, position.abs(), "the position of SPLIT_PART")? - 1;
                let piece = match separator {
                    "" => Some(text).filter(|_| skipped == 0),
                    _ if position < 0 => text.rsplit(separator).nth(skipped),
                    _ => text.split(separator).nth(skipped),
                };
                Ok(piece.unwrap_or("").into())
            })
        },
    },
    Function {
        form: "TOKEN(text, separators, position)",
        takes: &[Text, Text, Whole],
        help: "One of the pieces between separators, or empty text. Each character is a separator, and runs of them count as one.",
        examples: &["TOKEN('a, b;c', ', ;', 2) => b"],
        build: |call| {
            no_longer(call, |given| {
                let skipped = at_least(1, given.digits(2), "the position of TOKEN")? - 1;
                Ok(pieces(given.text(0), given.text(1)).nth(skipped).unwrap_or("").into())
            })
        },
    },
    Function {
        form: "TOKENCOUNT(text, separators)",
        takes: &[Text],
        help: "The number of pieces that TOKEN sees; 0 for NULL.",
        examples: &["TOKENCOUNT('a,,b', ',') => 2"],
        build: |call| {
            let kind = call.scope.count_type();
            call.always_gives(kind, |given| match given.values {
                [Scalar::Text(_), Scalar::Null] => Ok(Scalar::Null),
                _ => Ok(pieces(given.text(0), given.text(1)).count().into()),
            })
        },
    },
];

fn find(call: Call, cased: fn(&str) -> Cow<'_, str>) -> Result<Term, Error> {
    let ruler = Ruler::of(call.scope);
    call.counts(move |given| {
        Ok(position(&cased(given.text(1)), &cased(given.text(0)), given.digits_or(2, 1).max(1), 1, ruler).into())
    })
}

/// Occurrences can overlap. An empty part occurs nowhere.
fn position(text: &str, part: &str, start: i128, nth: usize, ruler: Ruler) -> usize {
    let size = |count: i128| usize::try_from(count.max(0)).unwrap_or(usize::MAX);
    let found = if part.is_empty() {
        None
    } else if start >= 0 {
        let from = |at: usize| Some(at + text[at..].find(part)?);
        let first = from(ruler.split(text, size(start - 1)).0.len());
        std::iter::successors(first, |at| from(text.ceil_char_boundary(at + 1))).nth(nth - 1)
    } else {
        let up_to = |last_start: usize| text[..text.floor_char_boundary(last_start + part.len())].rfind(part);
        let skipped = ruler.length(text).checked_sub(size(-start));
        let first = skipped.and_then(|skipped| up_to(ruler.split(text, skipped).0.len()));
        std::iter::successors(first, |at| up_to(at.checked_sub(1)?)).nth(nth - 1)
    };
    found.map_or(0, |at| ruler.length(&text[..at]) + 1)
}

fn replace<'a>(text: Cow<'a, str>, part: &str, replacement: &str, minds_case: bool) -> Result<Cow<'a, str>, Fault> {
    let find = |rest: &str| match minds_case {
        true => rest.find(part).map(|at| at..at + part.len()),
        false => rest.char_indices().find_map(|(at, _)| {
            let mut own = rest[at..].chars();
            let same = part.chars().all(|wanted| own.next().map(small) == Some(small(wanted)));
            same.then(|| at..rest.len() - own.as_str().len())
        }),
    };
    let (mut done, mut rest) = (String::new(), &*text);
    while let Some(found) = find(rest).filter(|_| !part.is_empty()) {
        done.extend([&rest[..found.start], replacement]);
        within_limit(done.len())?;
        rest = &rest[found.end..];
    }
    Ok(if rest.len() == text.len() { text } else { (done + rest).into() })
}

fn pieces<'a>(text: &'a str, separators: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(|character| separators.contains(character)).filter(|piece| !piece.is_empty())
}
