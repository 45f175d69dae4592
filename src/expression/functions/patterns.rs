//! Regular expressions, and `LIKE`.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use fancy_regex::{Regex, RegexBuilder};

use super::Want::{Flag, Text, Whole};
use super::call::{at_least, failed};
use super::{Error, Function, Term};
use crate::expression::Scope;
use crate::expression::term::within_limit;
use crate::values::format::quoted;
use crate::values::{Fault, Type};

/// Only look-around and back-references backtrack. Every other pattern takes time in step with its text.
const MOST_BACKTRACKING: usize = 1_000_000;
/// Enough for `\w{1,255}`, with all the letters of Unicode.
const MOST_BYTES: usize = 32 << 20;
const MOST_REMEMBERED: usize = 256;

pub const FUNCTIONS: &[Function] = &[
    Function {
        form: "REG_MATCH(text, pattern)",
        takes: &[Text],
        help: "Whether the whole text matches.",
        examples: &[r"REG_MATCH('AB-12', '[A-Z]+-\d+') => true", r"REG_MATCH('AB-12', '\d+') => false"],
        build: |call| matching(Pattern::new(&call.arguments[1], whole)?, call.arguments, call.span),
    },
    Function {
        form: "REGEXP_LIKE|REGEXTEST(text, pattern)",
        takes: &[Text],
        help: "Whether any part of the text matches.",
        examples: &[r"REGEXP_LIKE('AB-12', '\d+') => true"],
        build: |call| matching(Pattern::new(&call.arguments[1], anywhere)?, call.arguments, call.span),
    },
    Function {
        form: "REG_EXTRACT(text, pattern, [group], [whole])",
        takes: &[Text, Text, Whole, Flag],
        help: "What a group matched, or NULL. That is group 1 unless another is named, and 0 is the whole match. The pattern must cover the whole text, unless the last argument is 0.",
        examples: &[r"REG_EXTRACT('ab-12', '(\w+)-(\d+)', 2) => 12", r"REG_EXTRACT('no. 12 b', '\d+', 0, 0) => 12"],
        build: |call| {
            let patterns = [Pattern::new(&call.arguments[1], anywhere)?, Pattern::new(&call.arguments[1], whole)?];
            call.gives(Type::TEXT, move |given| {
                let pattern = &patterns[usize::from(given.values.get(3).is_none_or(|whole| whole.is_true()))];
                pattern
                    .with(given.text(1), |regex| {
                        let groups = regex.captures_len() - 1;
                        let group = at_least(0, given.digits_or(2, groups.min(1) as i128), "the group")?;
                        if group > groups {
                            return Err(failed(format!("the pattern {} has no group {group}", quoted(given.text(1)))));
                        }
                        let found = regex.captures(given.text(0)).map_err(gave_up)?;
                        Ok(found.and_then(|found| found.get(group)).map(|group| group.as_str()).into())
                    })
                    .map_err(Into::into)
            })
        },
    },
    Function {
        form: "REG_REPLACE|REGEXP_REPLACE|REGEXREPLACE(text, pattern, replacement, [count])",
        takes: &[Text, Text, Text, Whole],
        help: "With every match replaced, or only the first few. In the replacement, `$1` or `\\1` is group 1 and `$$` is a dollar sign.",
        examples: &[
            r"REG_REPLACE('Li, Ana', '(\w+), (\w+)', '$2 $1') => Ana Li",
            r"REG_REPLACE('a1b2', '\d', '#', 1) => a#b2",
        ],
        build: |call| {
            let pattern = Pattern::new(&call.arguments[1], anywhere)?;
            call.gives(Type::TEXT, move |given| {
                let count = Some(at_least(0, given.digits_or(3, 0), "the count")?).filter(|count| *count > 0);
                Ok(pattern.with(given.text(1), |regex| replace(regex, given.text(0), given.text(2), count))?.into())
            })
        },
    },
];

pub fn like(terms: Vec<Term>, scope: &Scope, span: &Range<usize>) -> Result<Term, Error> {
    let terms: Vec<Term> = terms.into_iter().map(|term| term.or_typed(Type::TEXT)).collect();
    if let Some(term) = terms.iter().find(|term| !term.kind.is_text()) {
        let error = Error::of_types(&term.span, format!("LIKE needs text, not {}.", term.kind));
        return Err(error.casting(term, Type::TEXT, scope));
    }
    Ok(Term::each(Type::Boolean, span, terms, |given| Ok(is_like(given.text(0), given.text(1)).into())))
}

fn is_like(mut text: &str, mut pattern: &str) -> bool {
    // What follows the last %, and the text that it was last tried on.
    let mut retry: Option<(&str, &str)> = None;
    loop {
        let (mut own, mut wanted) = (text.chars(), pattern.chars());
        match (own.next(), wanted.next(), retry) {
            (_, Some('%'), _) => (pattern, retry) = (wanted.as_str(), Some((wanted.as_str(), text))),
            (None, last, _) => return last.is_none(),
            (Some(a), Some(b), _) if a == b || b == '_' => (text, pattern) = (own.as_str(), wanted.as_str()),
            (_, _, Some((rest, tried))) => {
                (text, pattern) = (&tried[tried.ceil_char_boundary(1)..], rest);
                retry = Some((rest, text));
            }
            (_, _, None) => return false,
        }
    }
}

fn matching(pattern: Pattern, terms: Vec<Term>, span: &Range<usize>) -> Result<Term, Error> {
    Ok(Term::each(Type::Boolean, span, terms, move |given| {
        Ok(pattern.with(given.text(1), |regex| regex.is_match(given.text(0)).map_err(gave_up))?.into())
    }))
}

type Compile = fn(&str) -> Result<Regex, Fault>;

/// A fixed pattern is compiled when it is checked, and one from a column when it is first seen.
enum Pattern {
    Fixed(Regex),
    Varying(Compile, Mutex<HashMap<String, Result<Arc<Regex>, Fault>>>),
}

impl Pattern {
    fn new(term: &Term, compile: Compile) -> Result<Self, Error> {
        match term.constant_text() {
            Some(text) => compile(text).map(Self::Fixed).map_err(|fault| Error::because(&term.span, &fault.message)),
            None => Ok(Self::Varying(compile, Mutex::default())),
        }
    }

    fn with<T>(&self, text: &str, work: impl FnOnce(&Regex) -> Result<T, Fault>) -> Result<T, Fault> {
        let (compile, known) = match self {
            Self::Fixed(regex) => return work(regex),
            Self::Varying(compile, known) => (compile, known),
        };
        let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(text) {
            if known.len() == MOST_REMEMBERED {
                known.clear();
            }
            known.insert(text.to_owned(), compile(text).map(Arc::new));
        }
        let regex = known[text].clone()?;
        drop(known);
        work(&regex)
    }
}

fn anywhere(pattern: &str) -> Result<Regex, Fault> {
    build(&from_perl(pattern), pattern)
}

fn whole(pattern: &str) -> Result<Regex, Fault> {
    // By itself first, so that a)(b does not pass. The line break ends a comment of (?x), and is passed over otherwise.
    anywhere(pattern).and_then(|_| build(&format!("\\A(?:{}(?x)\n)\\z", from_perl(pattern)), pattern))
}

fn build(pattern: &str, written: &str) -> Result<Regex, Fault> {
    let built = RegexBuilder::new(pattern).backtrack_limit(MOST_BACKTRACKING).delegate_size_limit(MOST_BYTES).build();
    built.map_err(|error| {
        let cause = match error {
            fancy_regex::Error::ParseError(_, cause) => cause.to_string().to_lowercase(),
            _ => "a class, repeat or group in it is wrong or too large".to_owned(),
        };
        failed(format!("the pattern {} cannot be used: {cause}", quoted(written)))
    })
}

/// Escapes what is plain in Perl but special to the library: `\<`, `\>`, and `[`, `&&`, `~~` or a loose `-` in a class.
fn from_perl(pattern: &str) -> String {
    static PIECES: LazyLock<[regex::Regex; 2]> = LazyLock::new(|| {
        [
            r"(?s)\\Q(.*?)(?:\\E|\z)|\\.|\[(\^?)(\]?(?:\[:\w+:\]|\\.|[^\]\\])*)\]",
            r"(?s)\[:\w+:\]|-?\\[dswDSW]-?|\\.|[\[&~]",
        ]
        .map(|piece| regex::Regex::new(piece).expect("the pattern is valid"))
    });
    let plain = |piece: &str| match piece {
        r"\<" | r"\>" => piece[1..].to_owned(),
        "[" | "&" | "~" => format!(r"\{piece}"),
        _ if piece.len() > 2 => piece.replace('-', r"\-"),
        _ => piece.to_owned(),
    };
    let changed = PIECES[0].replace_all(pattern, |piece: &regex::Captures| match (piece.get(1), piece.get(3)) {
        (Some(quoted), _) => regex::escape(quoted.as_str()),
        (_, Some(class)) => format!(
            "[{}{}]",
            &piece[2],
            PIECES[1].replace_all(class.as_str(), |inner: &regex::Captures| plain(&inner[0]))
        ),
        _ => plain(&piece[0]),
    });
    changed.into_owned()
}

fn gave_up(_: fancy_regex::Error) -> Fault {
    failed("the pattern takes too many steps on this text. Simplify its look-around or back-references".to_owned())
}

fn replace(regex: &Regex, text: &str, replacement: &str, count: Option<usize>) -> Result<String, Fault> {
    // Left to the library, $1a would mean a group called 1a, and quietly give nothing.
    static REFERENCE: LazyLock<regex::Regex> =
        LazyLock::new(|| regex::Regex::new(r"\$\$|[$\\]([0-9])|\$\{(\w+)\}").expect("the pattern is valid"));
    let (mut done, mut end, mut last) = (String::new(), 0, None);
    for found in regex.captures_iter(text).take(count.unwrap_or(usize::MAX)) {
        let (found, mut copied) = (found.map_err(gave_up)?, 0);
        let span = found.get(0).map_or(end..end, |all| all.range());
        let repeats = last.replace(span.clone()) == Some(span.clone());
        done += text
            .get(end..span.start)
            .filter(|_| !repeats)
            .ok_or_else(|| failed("the pattern's \\K goes back over its last match".to_owned()))?;
        for reference in REFERENCE.captures_iter(replacement) {
            done += &replacement[copied..reference.get_match().start()];
            copied = reference.get_match().end();
            let Some(name) = reference.get(1).or(reference.get(2)).map(|name| name.as_str()) else {
                done.push('$');
                continue;
            };
            let group = name.parse().ok().or_else(|| regex.capture_names().position(|known| known == Some(name)));
            let group = group.filter(|group| *group < regex.captures_len());
            let group =
                group.ok_or_else(|| failed(format!("the pattern has no group {name}. For a dollar sign, write $$")))?;
            done += found.get(group).map_or("", |group| group.as_str());
            within_limit(done.len())?;
        }
        done += &replacement[copied..];
        within_limit(done.len())?;
        end = span.end;
    }
    Ok(done + &text[end..])
}
