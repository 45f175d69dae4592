//! Hashes, encodings, phonetic codes and random values.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rphonetic::{Encoder, Metaphone, Soundex};
use sha2::{Digest, Sha256};

use super::Want::{Any, Text, TextOrBytes, Whole};
use super::call::{at_least, failed};
use super::{Call, Error, Function, Term};
use crate::expression::ROW;
use crate::values::format::{self, quoted};
use crate::values::{Type, Values, random};

pub const FUNCTIONS: &[Function] = &[
    Function {
        form: "MD5(value)",
        takes: &[Any],
        help: "The MD5 hash, as 32 hexadecimal digits.",
        examples: &["MD5('a') => 0cc175b9c0f1b6a831c399e269772661"],
        build: hash::<md5::Md5>,
    },
    Function {
        form: "SHA256(value)",
        takes: &[Any],
        help: "The SHA-256 hash, as 64 hexadecimal digits.",
        examples: &["LEFT(SHA256('a'), 16) => ca978112ca1bbdca"],
        build: hash::<Sha256>,
    },
    Function {
        form: "CRC32(value)",
        takes: &[Any],
        help: "The CRC-32 checksum, as a number.",
        examples: &["CRC32('a') => 3904355907"],
        build: |call| of_bytes(call).gives(Type::INTEGER, |given| Ok(crc32fast::hash(given.values[0].bytes()).into())),
    },
    Function {
        form: "ENC_BASE64(text)",
        takes: &[TextOrBytes],
        help: "Text or binary in Base64.",
        examples: &["ENC_BASE64('Zoë') => Wm/Dqw=="],
        build: |call| call.gives(Type::TEXT, |given| Ok(STANDARD.encode(given.values[0].bytes()).into())),
    },
    Function {
        form: "DEC_BASE64(text, [type])",
        takes: &[Text],
        help: "The text that Base64 stands for, or its bytes if the type is 'binary'.",
        examples: &["DEC_BASE64('Wm/Dqw==') => Zoë", "DEC_BASE64('AP8=', 'binary') => 00FF"],
        build: |call| {
            let kind = match call.arguments.get(1).map(|_| call.fixed_text(1, "the type")).transpose()?.map(Type::parse)
            {
                None | Some(Ok(Type::TEXT)) => Type::TEXT,
                Some(Ok(binary @ Type::Binary { length: None })) => binary,
                Some(_) => return Err(Error::new(&call.arguments[1].span, "The type is 'text' or 'binary'.")),
            };
            call.gives(kind, move |given| {
                let fault = |problem| failed(format!("{} {problem}", quoted(given.text(0))));
                let bytes = STANDARD
                    .decode(given.text(0).replace(char::is_whitespace, ""))
                    .map_err(|_| fault("is not Base64"))?;
                if !kind.is_text() {
                    return Ok(bytes.into());
                }
                Ok(String::from_utf8(bytes)
                    .map_err(|_| fault("does not stand for text. For its bytes, add the type 'binary'"))?
                    .into())
            })
        },
    },
    Function {
        form: "HEX(integer)",
        takes: &[Whole],
        help: "In hexadecimal digits.",
        examples: &["HEX(255) => FF"],
        build: |call| {
            let bits = if let Type::Integer(width) = call.arguments[0].kind { u32::from(width.bytes) * 8 } else { 128 };
            let kind = call.scope.text_type(Some(bits / 4));
            call.gives(kind, move |given| {
                Ok(format!("{:X}", given.digits(0) as u128 & u128::MAX >> (128 - bits)).into())
            })
        },
    },
    Function {
        form: "SOUNDEX(text)",
        takes: &[Text],
        help: "The American Soundex code, which names that sound alike share. NULL if there are no letters.",
        examples: &["SOUNDEX('Flumen') => F455", "SOUNDEX('Müller') = SOUNDEX('Miller') => true"],
        build: |call| {
            let soundex = Soundex::default();
            call.gives(Type::TEXT, move |given| {
                Ok(letters(given.text(0)).map(|letters| soundex.encode(&letters)).into())
            })
        },
    },
    Function {
        form: "METAPHONE(text, [length])",
        takes: &[Text, Whole],
        help: "The Metaphone code of English text, cut to the length. NULL if there are no letters.",
        examples: &["METAPHONE('Box') => BKS", "METAPHONE('Fence', 2) => FN"],
        build: |call| {
            call.gives(Type::TEXT, |given| {
                let length = at_least(1, given.digits_or(1, i128::MAX), "the length")?;
                let code = letters(given.text(0)).map(|letters| Metaphone::new(None).encode(&letters));
                Ok(code.map(|code| code.chars().take(length).collect::<String>()).into())
            })
        },
    },
    Function {
        form: "UUID_STRING|UUID|NEWID()",
        takes: &[],
        help: "A random UUID, new for every row and every run.",
        examples: &["LEN(UUID_STRING()) => 36"],
        build: |call| {
            Ok(Term::leaf(Type::TEXT, call.span, |batch| {
                Ok(Values::from_cells(Type::TEXT, (0..batch.height()).map(|_| Some(uuid::Uuid::new_v4().to_string())))?
                    .into())
            }))
        },
    },
    Function {
        form: "RAND|RANDOM([seed])",
        takes: &[Any],
        help: "A random float from 0 to below 1. It follows from the row's number and the seed, so a preview and every run agree. For new numbers in each run, write RAND(NOW()).",
        examples: &["RAND() < 1 AND RAND() <> RAND() => true"],
        build: random,
    },
];

/// Anything but binary is taken as the text that a preview shows.
fn of_bytes<'c, 'a>(mut call: Call<'c, 'a>) -> Call<'c, 'a> {
    if !matches!(call.arguments[0].kind, Type::Binary { .. }) {
        call.arguments[0] = call.arguments[0].clone().shown();
    }
    call
}

fn hash<D: Digest>(call: Call) -> Result<Term, Error> {
    of_bytes(call).gives(Type::TEXT, |given| {
        let mut digits = String::new();
        format::hexadecimal(&D::digest(given.values[0].bytes()), &mut digits);
        digits.make_ascii_lowercase();
        Ok(digits.into())
    })
}

/// The letters alone, spelt in ASCII.
fn letters(text: &str) -> Option<String> {
    let spelt = text.chars().filter(|character| character.is_alphabetic()).filter_map(deunicode::deunicode_char);
    Some(spelt.flat_map(str::chars).filter(char::is_ascii_alphabetic).collect::<String>())
        .filter(|letters| !letters.is_empty())
}

fn random(call: Call) -> Result<Term, Error> {
    let seed = match call.arguments.first().map(|seed| seed.clone().shown()) {
        Some(seed) if seed.constant.is_none() => {
            return Err(Error::new(&seed.span, "The seed cannot come from a column."));
        }
        seed => seed.and_then(|seed| seed.constant_text().map(str::to_owned)),
    };
    call.compiler.draws += 1;
    let stream =
        Sha256::digest(format!("{} {} {}", call.compiler.setting.seed, call.compiler.draws, seed.unwrap_or_default()));
    let stream = stream[..8].iter().fold(0_u64, |stream, byte| stream << 8 | u64::from(*byte));
    Ok(Term::leaf(Type::Float, call.span, move |batch| {
        let draws = batch.column(ROW)?.idx()?.iter().map(|row| Some(random::draw(stream, row?.into())));
        Ok(Values::from_cells(Type::Float, draws)?.into())
    }))
}
