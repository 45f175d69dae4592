//! A column's settings, checked against its type, and what they do to one value.

use std::ops::RangeInclusive;

use super::settings::{Mask, Technique};
use super::substitution::Substitutes;
use super::{Done, Masking};
use crate::masking::amounts::{self, Distance, Spread};
use crate::masking::characters::Pattern;
use crate::masking::formats::{self, Start};
use crate::masking::{Chance, Unfit, keys};
use crate::nodes::prelude::*;
use crate::values::Scalar;
use crate::values::format::Cells;

pub enum Method {
    Nullify,
    /// Characters, digits or days are exchanged. With lengths, a text is first made that long.
    Scramble {
        pattern: Pattern,
        is_key: bool,
        lengths: Option<RangeInclusive<u32>>,
    },
    Spread(Spread),
    Substitute(Box<Substitutes>),
    Dependent {
        follows: usize,
        values: Values,
    },
    Email {
        names: Vec<usize>,
        delimiter: String,
        length: usize,
        domains: Vec<String>,
    },
    Phone,
    Checked(RangeInclusive<usize>, Start),
    Ssn,
    Ip {
        keeps_network: bool,
    },
    Url {
        keeps_scheme: bool,
    },
}

const LONGEST_RANDOM: u32 = 10_000;
static PLAIN: Pattern = Pattern {
    format: Vec::new(),
    mask_only: None,
    mask_except: String::new(),
    use_only: None,
    use_except: String::new(),
};

/// One column's settings while they are checked.
struct Checking<'a, 'b> {
    context: &'a mut Context<'b>,
    mask: &'a Mask,
    field: &'a Field,
    property: &'a str,
}

impl Checking<'_, '_> {
    /// Gives what stands in for a method that cannot be made.
    fn refuse(&mut self, part: &str, message: &str) -> Method {
        self.context.refuse(&format!("{}.{part}", self.property), message);
        Method::Nullify
    }

    fn misfit(&mut self, what: &str) -> Method {
        let message = format!("{what} cannot mask \"{}\", which is {}.", self.field.name, self.field.kind);
        self.context.report_types(&format!("{}.technique", self.property), message);
        Method::Nullify
    }

    fn scramble(&mut self, lengths: Option<RangeInclusive<u32>>) -> Method {
        let (mask, is_key) = (self.mask, self.mask.technique == Technique::Key);
        let (format, [use_only, use_except]) = (
            mask.format.as_deref().unwrap_or_default(),
            [&mask.use_only, &mask.use_except].map(|own| own.clone().filter(|_| !is_key)),
        );
        let pattern = Pattern {
            format: format.chars().collect(),
            mask_only: mask.mask_only.clone(),
            mask_except: mask.mask_except.clone().unwrap_or_default(),
            use_only,
            use_except: use_except.unwrap_or_default(),
        };
        match self.field.kind {
            _ if !Pattern::is_format(format) => {
                self.refuse("format", "A format has only A, D, N, X and +, and perhaps R at its end.")
            }
            Type::Boolean if is_key => self.misfit("A key"),
            kind if (kind.is_temporal() || kind == Type::Boolean) && !pattern.is_plain() => {
                self.misfit("A choice of characters")
            }
            _ => Method::Scramble { pattern, is_key, lengths },
        }
    }

    fn random(&mut self) -> Method {
        let (Mask { min, max, blur, blur_up, .. }, kind) = (self.mask, self.field.kind);
        let is_amount = kind.is_number() || kind.is_temporal();
        match (min.as_ref().zip(max.as_ref()), blur.as_ref().or(blur_up.as_ref())) {
            (None, _) if min != max => self.refuse("min", "Give both min and max."),
            (Some(_), Some(_)) => self.refuse("blur", "Give a range or a blur, not both."),
            (None, None) => self.scramble(None),
            (Some((min, max)), _) if kind.is_text() => match min.parse().ok().zip(max.parse().ok()) {
                Some((min, max)) if min <= max && max <= LONGEST_RANDOM => self.scramble(Some(min..=max)),
                _ => self.refuse("min", "For text, min and max are lengths up to 10,000, the shorter first."),
            },
            _ if !is_amount => self.misfit("A range or blur"),
            (Some((min, max)), _) => match [min, max].map(|end| amounts::typed(end, kind)) {
                [Some(min), Some(max)] if crate::expression::order((&min, kind), (&max, kind)).is_le() => {
                    Method::Spread(Spread::Between([min, max]))
                }
                _ => self.misfit("This range"),
            },
            (_, Some(first)) => match [
                blur.as_deref().map_or(Some(Distance::Fixed(0.0)), |down| Distance::read(down, kind)),
                Distance::read(blur_up.as_ref().unwrap_or(first), kind),
            ] {
                [Some(down), Some(up)] if !(down.is_zero() && up.is_zero()) => {
                    Method::Spread(Spread::Around([down, up]))
                }
                _ => self.refuse(
                    "blur",
                    if kind.is_temporal() {
                        "Give a time such as \"30 days\" or \"2 years\"."
                    } else {
                        "Give an amount such as 50 or \"10%\"."
                    },
                ),
            },
        }
    }

    fn checked(&mut self, lengths: RangeInclusive<usize>, kept: usize) -> Method {
        let given: Option<Option<Vec<u32>>> =
            self.mask.starts_with.as_ref().map(|text| text.chars().map(|digit| digit.to_digit(10)).collect());
        match given {
            None => Method::Checked(lengths, Start::Own(kept)),
            Some(Some(digits)) if digits.len() <= 6 && kept == 0 => Method::Checked(lengths, Start::Given(digits)),
            _ => self.refuse("starts_with", "Give up to six digits, and leave keep_prefix off."),
        }
    }

    fn email(&mut self, schema: &Schema, above: &[Masking]) -> Result<Method, Diagnostic> {
        let mask = self.mask;
        let place = |name: &ColumnName| above.iter().position(|other| other.field.name == **name);
        let Some(names) = mask.names.iter().map(place).collect() else {
            return Ok(self.refuse("names", "Each of these must be masked above, or the address would show it."));
        };
        let domains = match &mask.dictionary {
            Some(_) => Substitutes::new(self.context, mask, schema, self.property)?
                .map(|own| own.different_texts())
                .unwrap_or_default(),
            None => vec![mask.email_domain.as_deref().unwrap_or("example.com").trim_start_matches('@').to_owned()],
        };
        Ok(Method::Email {
            names,
            delimiter: mask.delimiter.clone(),
            length: mask.name_length.map_or(usize::MAX, |length| length as usize),
            domains,
        })
    }

    fn dependent(&mut self, above: &[Masking]) -> Result<Method, Diagnostic> {
        let found = above.iter().enumerate().find(|(_, other)| self.mask.follows.as_deref() == Some(&other.field.name));
        let Some((follows, Masking { method: Method::Substitute(substitutes), .. })) = found else {
            return Ok(self.refuse("follows", "Choose a column above that is substituted from a dictionary."));
        };
        let Some(name) = &self.mask.dictionary else {
            return Ok(self.refuse("dictionary", "Choose the dictionary's column to take."));
        };
        let field = self.context.column(&substitutes.table.schema, name, &format!("{}.dictionary", self.property));
        self.context.consults(self.property, &substitutes.table.schema, [&field]);
        Ok(substitutes.table.values(&field).map_or(Method::Nullify, |values| Method::Dependent { follows, values }))
    }
}

type Masker<'a> = Box<dyn FnMut(usize, &Scalar, &str, &mut Chance) -> Result<Scalar<'static>, Unfit> + 'a>;

impl Method {
    pub fn new(
        context: &mut Context,
        mask: &Mask,
        (schema, field): (&Schema, &Field),
        above: &[Masking],
        property: &str,
    ) -> Result<Self, Diagnostic> {
        let (mut checking, kind) = (Checking { context, mask, field, property }, field.kind);
        let has_digits = kind.is_text() || kind.exact().is_some();
        Ok(match mask.technique {
            Technique::Nullify => Self::Nullify,
            _ if kind.is_nested() || matches!(kind, Type::Binary { .. }) => {
                checking.misfit("A technique other than nullify")
            }
            Technique::Substitution => Substitutes::new(checking.context, mask, schema, property)?
                .map_or(Self::Nullify, |own| Self::Substitute(own.into())),
            Technique::Dependent => checking.dependent(above)?,
            _ if kind == Type::Empty => Self::Nullify,
            Technique::Key => checking.scramble(None),
            Technique::Random => checking.random(),
            Technique::Phone if has_digits => Self::Phone,
            Technique::CreditCard if has_digits => checking.checked(13..=19, if mask.keep_prefix { 6 } else { 0 }),
            Technique::Sin if has_digits => checking.checked(9..=9, 0),
            Technique::Ssn if has_digits => Self::Ssn,
            Technique::Email if kind.is_text() => checking.email(schema, above)?,
            Technique::IpAddress if kind.is_text() => Self::Ip { keeps_network: mask.keep_prefix },
            Technique::Url if kind.is_text() => Self::Url { keeps_scheme: mask.keep_prefix },
            other => checking.misfit(&format!("The technique {}", choice_name(other))),
        })
    }

    pub fn result(&self, from: Type) -> Type {
        match self {
            Self::Substitute(substitutes) => substitutes.values.kind,
            Self::Dependent { values, .. } => values.kind,
            _ if from.is_text() => Type::TEXT,
            _ => from,
        }
    }

    /// The input's other columns that it needs.
    pub fn reads(&self) -> Vec<&Field> {
        if let Self::Substitute(substitutes) = self {
            substitutes.keys.keys.iter().map(|key| &key.left).collect()
        } else {
            Vec::new()
        }
    }

    pub fn can_be_one_to_one(&self) -> bool {
        !matches!(self, Self::Scramble { is_key: false, .. })
    }

    /// What masks the values of one batch. It is given a row, its value, and that as text.
    pub fn masker<'a>(&'a self, kind: Type, above: &[Done]) -> PolarsResult<Masker<'a>> {
        let typed = move |text: String| {
            if kind.is_text() {
                Ok(text.into())
            } else {
                amounts::typed(&text, kind).ok_or("the result does not fit its type")
            }
        };
        let mut characters = if let Self::Scramble { pattern, .. } = self { pattern } else { &PLAIN }.masker();
        let names = if let Self::Email { names, .. } = self { &names[..] } else { &[] };
        let names = names.iter().map(|at| Cells::new(&above[*at].computed.values)).collect::<PolarsResult<Vec<_>>>()?;
        Ok(Box::new(move |row, value, text, chance| match self {
            Self::Scramble { .. } if kind == Type::Boolean => Ok((chance.draws.below(2) == 1).into()),
            Self::Scramble { .. } if kind.is_temporal() => amounts::scrambled_moment(value, kind, chance),
            Self::Scramble { .. } if kind.is_number() => amounts::scrambled_number(text, kind, &mut characters, chance),

            Self::Scramble { lengths: Some(lengths), .. } => {
                let length = *lengths.start() as usize + chance.draws.below(lengths.clone().count() as u128) as usize;
                let resized: String = text.chars().chain(std::iter::repeat('a')).take(length).collect();
                typed(characters.mask(&resized, chance, |masked| masked != text)?)
            }
            Self::Phone if text.chars().filter(char::is_ascii_digit).count() < 3 => Err("it is no phone number"),
            Self::Scramble { .. } | Self::Phone => typed(keys::mask(text, &mut characters, chance, |masked| {
                kind.is_text() || amounts::typed(masked, kind).is_some()
            })?),
            Self::Spread(spread) => spread.draw(value, kind, &mut chance.draws),
            Self::Checked(lengths, start) => {
                typed(formats::checked_number(text.trim(), lengths.clone(), start, chance)?)
            }
            Self::Ssn => {
                typed(formats::social_security_number(if kind.is_text() { value.text().trim() } else { text }, chance)?)
            }
            Self::Ip { keeps_network } => typed(formats::ip_address(text, *keeps_network, chance)?),
            Self::Url { keeps_scheme } => typed(formats::url(text, *keeps_scheme, &mut chance.draws)),
            Self::Email { delimiter, length, domains, .. } => {
                let names: Vec<String> = names.iter().filter_map(|cells| cells.text(row)).collect();
                let mailbox = formats::mailbox(text, &names, (delimiter, *length), &mut chance.draws)?;
                let domain = domains
                    .get(chance.draws.below(domains.len().max(1) as u128) as usize)
                    .ok_or("the dictionary has no domain")?;
                typed(format!("{mailbox}@{domain}"))
            }
            Self::Nullify | Self::Substitute(_) | Self::Dependent { .. } => Ok(Scalar::Null),
        }))
    }
}
