//! Writing a number with a spreadsheet's format, such as `#,##0.00` or `0%`.

use super::amount::DecimalMark;
use crate::values::decimal::Rounding;
use crate::values::format::quoted;
use crate::values::parse::Number;

#[derive(Clone, Debug)]
pub struct NumberFormat {
    before: String,
    after: String,
    grouped: bool,
    least_whole: usize,
    least_places: usize,
    most_places: usize,
    percent: bool,
    /// What follows a `;`, for numbers below zero.
    negative: Option<Box<Self>>,
}

impl NumberFormat {
    pub fn new(text: &str) -> Result<Self, String> {
        match text.split_once(';') {
            Some((positive, negative)) => {
                Ok(Self { negative: Some(Box::new(Self::section(negative)?)), ..Self::section(positive)? })
            }
            None => Self::section(text),
        }
    }

    fn section(text: &str) -> Result<Self, String> {
        let unclear = || format!("{} is not a number format such as \"#,##0.00\", \"000\" or \"0.0%\"", quoted(text));
        let (first, last) = text.find(['#', '0']).zip(text.rfind(['#', '0'])).ok_or_else(unclear)?;
        let first = first
            - usize::from(text[..first].strip_suffix('.').is_some_and(|before| !before.ends_with(char::is_alphabetic)));
        let (before, digits, after) = (&text[..first], &text[first..=last], &text[last + 1..]);
        let (whole, places) = digits.split_once('.').unwrap_or((digits, ""));
        let only = |part: &str, allowed: &str| part.chars().all(|character| allowed.contains(character));
        let regular = whole.rsplit_once(',').is_none_or(|(_, group)| group.len() == 3);
        let stray = |part: &str| {
            part.contains([';', '9', '_', '*', '[', '?', '\\'])
                || part.starts_with(',')
                || ["N", "P", "C", "F", "D", "E"].contains(&part)
        };
        if !only(whole, "#0,") || !only(places, "#0") || !regular || stray(before) || stray(after) || digits.len() > 80
        {
            return Err(unclear());
        }
        Ok(Self {
            before: before.replace('"', ""),
            after: after.replace('"', ""),
            negative: None,
            grouped: whole.contains(','),
            least_whole: whole.matches('0').count(),
            least_places: places.rfind('0').map_or(0, |at| at + 1),
            most_places: places.len(),
            percent: text.split('"').step_by(2).any(|unquoted| unquoted.contains('%')),
        })
    }

    /// Rounds half away from zero.
    pub fn write(&self, number: Number, mark: DecimalMark) -> String {
        if let Some(negative) = self.negative.as_ref().filter(|_| number.digits < 0) {
            return negative.write(Number { digits: -number.digits, ..number }, mark);
        }
        let number = Number { scale: number.scale - 2 * i32::from(self.percent), ..number };
        let scale = number.scale.min(self.most_places as i32);
        let digits = number.at_scale(scale, Rounding::HalfAway).map_or(0, |rounded| rounded.digits);
        let zeros = "0".repeat((self.most_places as i32 - scale) as usize);
        let all = format!("{}{zeros}", digits.unsigned_abs());
        let all = format!("{:0>1$}", all.trim_start_matches('0'), self.least_whole + self.most_places);
        let (whole, places) = all.split_at(all.len() - self.most_places);
        let places = &places[..places.trim_end_matches('0').len().max(self.least_places)];
        let whole = if whole.is_empty() && places.is_empty() { "0" } else { whole };
        let (decimal, thousands) = mark.marks();
        let mut out = format!("{}{}", if digits < 0 { "-" } else { "" }, self.before);
        for (at, digit) in whole.chars().enumerate() {
            out.extend((self.grouped && at > 0 && (whole.len() - at).is_multiple_of(3)).then_some(thousands));
            out.push(digit);
        }
        out.extend((!places.is_empty()).then_some(decimal));
        out + places + &*self.after
    }
}
