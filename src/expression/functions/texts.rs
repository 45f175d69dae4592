//! Functions that measure, cut, join and recase text.

use std::borrow::Cow;
use std::ops::Range;

use super::Want::{Any, Flag, Shown, Text, TextOrBytes, Whole};
use super::call::{at_least, failed};
use super::{Call, Error, Function, Term};
use crate::expression::Scope;
use crate::expression::term::{Given, within_limit};
use crate::values::{Outcome, Scalar, Type, Width};

pub const FUNCTIONS: &[Function] = &[
    Function {
        form: "CONCAT|CONCATENATE(value, ...)",
        takes: &[Any],
        help: "The values joined as text. It passes over NULL, and is NULL only if all are.",
        examples: &["CONCAT('No. ', 7, NULL) => No. 7"],
        build: |call| Ok(concat(call.arguments, call.span)),
    },
    Function {
        form: "CONCAT_WS(separator, value, ...)",
        takes: &[Text, Shown],
        help: "The values that are not NULL, with the separator between them.",
        examples: &["CONCAT_WS(', ', 'Porto', NULL, 'PT') => Porto, PT"],
        build: |call| {
            call.always_gives(Type::TEXT, |given| match given.values[0].is_null() {
                true => Ok(Scalar::Null),
                false => joined(given.values[1..].iter().filter(|value| !value.is_null()), given.text(0)),
            })
        },
    },
    Function {
        form: "TEXTJOIN(separator, skip_empty, value, ...)",
        takes: &[Text, Flag, Shown],
        help: "The values with the separator between them. NULL counts as empty text.",
        examples: &["TEXTJOIN('-', TRUE, 'a', '', 'b') => a-b", "TEXTJOIN('-', FALSE, 'a', NULL, 'b') => a--b"],
        build: |call| {
            call.always_gives(Type::TEXT, |given| {
                let is_kept = |value: &&Scalar| !(given.values[1].is_true() && value.text().is_empty());
                joined(given.values[2..].iter().filter(is_kept), given.text(0))
            })
        },
    },
    Function {
        form: "LEN|LENGTH(text)",
        takes: &[TextOrBytes],
        help: "The number of characters, spaces included. For binary, the number of bytes.",
        examples: &["LEN('Zoë ') => 4"],
        build: |call| {
            let (ruler, is_blob) =
                (Ruler::of(call.scope), call.scope.is_ssis() && call.arguments[0].kind.is_text_blob());
            call.counts(move |given| match &given.values[0] {
                text if is_blob => Ok(given.kinds[0].bytes_of(text.text()).into()),
                Scalar::Bytes(bytes) => Ok(bytes.len().into()),
                text => Ok(ruler.length(text.text()).into()),
            })
        },
    },
    Function {
        form: "UPPER(text)",
        takes: &[Text],
        help: "In capitals. Each character stays one character.",
        examples: &["UPPER('Straße') => STRAßE"],
        build: |call| no_longer(call, |given| Ok(recase(given.text(0), str::to_ascii_uppercase, capital).into())),
    },
    Function {
        form: "LOWER(text)",
        takes: &[Text],
        help: "In small letters.",
        examples: &["LOWER('ÉCOLE') => école"],
        build: |call| no_longer(call, |given| Ok(recase(given.text(0), str::to_ascii_lowercase, small).into())),
    },
    Function {
        form: "INITCAP|PROPER(text)",
        takes: &[Text],
        help: "With a capital after everything that is not a letter or digit, and the rest in small letters.",
        examples: &["INITCAP(\"o'NEIL-ray\") => O'Neil-Ray"],
        build: |call| {
            no_longer(call, |given| {
                let recased = given.text(0).chars().scan(false, |in_word, character| {
                    let is_accent = ('\u{300}'..='\u{36f}').contains(&character);
                    let continues = std::mem::replace(in_word, character.is_alphanumeric() || is_accent);
                    Some(if continues { small(character) } else { capital(character) })
                });
                Ok(recased.collect::<String>().into())
            })
        },
    },
    Function {
        form: "TRIM(text, [characters])",
        takes: &[Text],
        help: "Without spaces, or any of the characters, at either end.",
        examples: &["TRIM('  a b ') => a b", "TRIM('*-a*', '-*') => a"],
        build: |call| no_longer(call, |given| Ok(given.text(0).trim_matches(trimmed(given)).into())),
    },
    Function {
        form: "LTRIM(text, [characters])",
        takes: &[Text],
        help: "Without spaces, or any of the characters, at the start.",
        examples: &["LTRIM('00420', '0') => 420"],
        build: |call| no_longer(call, |given| Ok(given.text(0).trim_start_matches(trimmed(given)).into())),
    },
    Function {
        form: "RTRIM(text, [characters])",
        takes: &[Text],
        help: "Without spaces, or any of the characters, at the end.",
        examples: &["RTRIM('a  ') + '!' => a!"],
        build: |call| no_longer(call, |given| Ok(given.text(0).trim_end_matches(trimmed(given)).into())),
    },
    Function {
        form: "CLEAN(text)",
        takes: &[Text],
        help: "Without control characters, and with each run of white space as one space and none at the ends.",
        examples: &["CLEAN(\" a\\t\\n b \") => a b"],
        build: |call| {
            no_longer(call, |given| {
                let visible =
                    given.text(0).replace(|character: char| character.is_control() && !character.is_whitespace(), "");
                Ok(visible.split_whitespace().collect::<Vec<_>>().join(" ").into())
            })
        },
    },
    Function {
        form: "LEFT(text, count)",
        takes: &[Text, Whole],
        help: "The first characters.",
        examples: &["LEFT('Lisbon', 3) => Lis"],
        build: |call| {
            let (ruler, kind) = (Ruler::of(call.scope), cut_type(&call, 1));
            call.gives(kind, move |given| {
                Ok(ruler.split(given.text(0), at_least(0, given.digits(1), "the count of LEFT")?).0.into())
            })
        },
    },
    Function {
        form: "RIGHT(text, count)",
        takes: &[Text, Whole],
        help: "The last characters.",
        examples: &["RIGHT('Lisbon', 3) => bon"],
        build: |call| {
            let (ruler, kind) = (Ruler::of(call.scope), cut_type(&call, 1));
            call.gives(kind, move |given| {
                let count = at_least(0, given.digits(1), "the count of RIGHT")?;
                Ok(ruler.last(given.text(0), count).into())
            })
        },
    },
    Function {
        form: "SUBSTRING|MID(text, start, count)",
        takes: &[Text, Whole],
        help: "The characters from a position on.",
        examples: &["SUBSTRING('Lisbon', 2, 3) => isb"],
        build: |call| {
            let (ruler, kind) = (Ruler::of(call.scope), cut_type(&call, 2));
            call.gives(kind, move |given| {
                let start = at_least(1, given.digits(1), "the start of SUBSTRING")?;
                let count = at_least(0, given.digits(2), "the count of SUBSTRING")?;
                Ok(ruler.split(ruler.split(given.text(0), start - 1).1, count).0.into())
            })
        },
    },
    Function {
        form: "SUBSTR(text, start, [count])",
        takes: &[Text, Whole],
        help: "As SUBSTRING, but a negative start counts from the end, no count means the rest, and nothing is an error.",
        examples: &["SUBSTR('flumen', -3, 2) => me", "SUBSTR('flumen', 4) => men"],
        build: |call| {
            let ruler = Ruler::of(call.scope);
            no_longer(call, move |given| {
                let size = |number: i128| usize::try_from(number.max(0)).unwrap_or(usize::MAX);
                let rest = match given.digits(1) {
                    start @ 0.. => ruler.split(given.text(0), size(start - 1)).1,
                    start => ruler.last(given.text(0), size(-start)),
                };
                Ok(ruler.split(rest, size(given.digits_or(2, i128::MAX))).0.into())
            })
        },
    },
    Function {
        form: "LPAD(text, length, [pad])",
        takes: &[Shown, Whole, Shown],
        help: "Filled up to the length from the left, with spaces or the pad. Longer text is cut to its first characters.",
        examples: &["LPAD(42, 5, '0') => 00042", "LPAD('7', 4, 'ab') => aba7"],
        build: |call| padded(call, |pad, text| [pad, text].concat()),
    },
    Function {
        form: "RPAD(text, length, [pad])",
        takes: &[Shown, Whole, Shown],
        help: "As LPAD, from the right.",
        examples: &["RPAD('ab', 4, '.') => ab..", "RPAD('abc', 2) => ab"],
        build: |call| padded(call, |pad, text| [text, pad].concat()),
    },
    Function {
        form: "REPLICATE|REPT|REPEAT(text, count)",
        takes: &[Text, Whole],
        help: "The text repeated.",
        examples: &["REPLICATE('0', 3) => 000"],
        build: |call| {
            call.gives(Type::TEXT, |given| {
                let count = at_least(0, given.digits(1), "the count of REPLICATE")?;
                within_limit(given.text(0).len().saturating_mul(count))?;
                Ok(given.text(0).repeat(if given.text(0).is_empty() { 0 } else { count }).into())
            })
        },
    },
    Function {
        form: "SPACE(count)",
        takes: &[Whole],
        help: "That many spaces.",
        examples: &["'a' + SPACE(2) + 'b' => a  b"],
        build: |mut call| {
            call.arguments.insert(0, Term::literal(Type::TEXT, "", call.span));
            padded(call, |pad, _| pad.to_owned())
        },
    },
    Function {
        form: "REVERSE(text)",
        takes: &[Text],
        help: "The characters in reverse order.",
        examples: &["REVERSE('abc') => cba"],
        build: |call| no_longer(call, |given| Ok(given.text(0).chars().rev().collect::<String>().into())),
    },
    Function {
        form: "IS_SPACES(text)",
        takes: &[Text],
        help: "Whether it is white space and nothing else. Empty text is not.",
        examples: &["IS_SPACES('  ') => true", "IS_SPACES('') => false"],
        build: |call| {
            call.gives(Type::Boolean, |given| Ok((!given.text(0).is_empty() && given.text(0).trim().is_empty()).into()))
        },
    },
    Function {
        form: "CODEPOINT|ASCII|CHRCODE|UNICODE|CODE(text)",
        takes: &[Text],
        help: "The Unicode number of the first character; NULL for empty text.",
        examples: &["CODEPOINT('A') => 65"],
        build: |call| match call.scope.is_ssis() {
            true => call.gives(Type::Integer(Width { bytes: 2, signed: false }), |given| {
                Ok(given.text(0).encode_utf16().next().map(u32::from).into())
            }),
            false => call.counts(|given| Ok(given.text(0).chars().next().map(u32::from).into())),
        },
    },
    Function {
        form: "CHR|CHAR|UNICHAR(code)",
        takes: &[Whole],
        help: "The character with that Unicode number.",
        examples: &["CHR(8364) => €"],
        build: |call| {
            call.gives(Type::TEXT, |given| {
                let character = u32::try_from(given.digits(0)).ok().and_then(char::from_u32);
                Ok(character
                    .ok_or_else(|| failed(format!("no character has the number {}", given.digits(0))))?
                    .to_string()
                    .into())
            })
        },
    },
];

/// Counts characters, or in the SSIS dialect UTF-16 units. It never cuts a character in two.
#[derive(Clone, Copy)]
pub struct Ruler {
    utf16: bool,
}

impl Ruler {
    pub fn of(scope: &Scope) -> Self {
        Self { utf16: scope.is_ssis() }
    }

    fn size(self, character: char) -> usize {
        if self.utf16 { character.len_utf16() } else { 1 }
    }

    pub fn length(self, text: &str) -> usize {
        if self.utf16 { text.encode_utf16().count() } else { text.chars().count() }
    }

    /// The first part is at most `count` long.
    pub fn split(self, text: &str, count: usize) -> (&str, &str) {
        if text.as_bytes()[..count.min(text.len())].is_ascii() {
            return text.split_at(count.min(text.len()));
        }
        let mut used = 0;
        let past = text.char_indices().find(|(_, character)| {
            used += self.size(*character);
            used > count
        });
        text.split_at(past.map_or(text.len(), |(at, _)| at))
    }

    fn last(self, text: &str, count: usize) -> &str {
        let mut used = 0;
        let past = text.char_indices().rfind(|(_, character)| {
            used += self.size(*character);
            used > count
        });
        &text[past.map_or(0, |(at, character)| at + character.len_utf8())..]
    }
}

pub fn concat(values: Vec<Term>, span: &Range<usize>) -> Term {
    Term::strict(Type::TEXT, span, values.into_iter().map(Term::shown).collect(), |given| {
        if given.values.iter().all(Scalar::is_null) { Ok(Scalar::Null) } else { joined(given.values.iter(), "") }
    })
}

fn joined<'a>(values: impl Iterator<Item = &'a Scalar<'a>>, separator: &str) -> Outcome<Scalar<'static>> {
    let mut text = String::new();
    for (at, value) in values.enumerate() {
        text.extend([if at == 0 { "" } else { separator }, value.text()]);
        within_limit(text.len())?;
    }
    Ok(text.into())
}

/// Text that is at most as long as the first argument.
pub fn no_longer(
    call: Call,
    kernel: impl for<'a> Fn(Given<'a>) -> Outcome<Scalar<'a>> + Send + Sync + 'static,
) -> Result<Term, Error> {
    let kind = call.scope.text_type(call.arguments[0].kind.length());
    call.gives(kind, kernel)
}

fn cut_type(call: &Call, count: usize) -> Type {
    call.scope.text_type(call.arguments[count].constant_whole().or(call.arguments[0].kind.length().map(i128::from)))
}

fn trimmed(given: Given<'_>) -> impl Fn(char) -> bool {
    let characters = given.text_or(1, " ");
    move |character| if characters == " " { character == ' ' } else { characters.contains(character) }
}

fn padded(call: Call, join: fn(&str, &str) -> String) -> Result<Term, Error> {
    let ruler = Ruler::of(call.scope);
    call.gives(Type::TEXT, move |given| {
        let (length, pad) = (at_least(0, given.digits(1), "the length to pad to")?, given.text_or(2, " "));
        let text = ruler.split(given.text(0), length).0;
        let missing = length - ruler.length(text);
        let repeats = if pad.is_empty() { 0 } else { missing.div_ceil(ruler.length(pad)) };
        within_limit(pad.len().saturating_mul(repeats))?;
        Ok(join(ruler.split(&pad.repeat(repeats), missing).0, text).into())
    })
}

fn one_of(mut cased: impl ExactSizeIterator<Item = char>, original: char) -> char {
    if cased.len() == 1 { cased.next().unwrap_or(original) } else { original }
}

fn capital(character: char) -> char {
    one_of(character.to_uppercase(), character)
}

pub fn small(character: char) -> char {
    one_of(character.to_lowercase(), character)
}

fn recase(text: &str, ascii: fn(&str) -> String, any: fn(char) -> char) -> Cow<'_, str> {
    if text.is_ascii() { ascii(text) } else { text.chars().map(any).collect() }.into()
}
