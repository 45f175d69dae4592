//! From tokens to a syntax tree, by precedence climbing.

use std::ops::Range;

use super::syntax::{Arithmetic, Bitwise, Comparison, Fold, Form, Operator, Syntax};
use super::term::deeper;
use super::tokens::{Token, tokens};
use super::{Dialect, Error};
use crate::values::Type;

pub const MAX_LENGTH: usize = 200_000;
const MAX_NESTING: usize = 100;
const MAX_DEPTH: usize = 500;
/// The level of `==`, which `IN`, `LIKE`, `BETWEEN` and `IS` share. A higher level binds tighter.
pub const EQUALITY: u8 = 7;
/// `NOT` takes everything above `AND`.
const ABOVE_AND: u8 = 3;

/// Each with its level. Of two spellings, the first is SSIS's.
pub const OPERATORS: [(&str, u8, Operator); 20] = [
    ("||", 1, Operator::Or),
    ("OR", 1, Operator::Or),
    ("&&", 2, Operator::And),
    ("AND", 2, Operator::And),
    ("|", 4, Operator::Bitwise(Bitwise::Or)),
    ("^", 5, Operator::Bitwise(Bitwise::Xor)),
    ("&", 6, Operator::Bitwise(Bitwise::And)),
    ("==", EQUALITY, Operator::Compare(Comparison::Equal)),
    ("=", EQUALITY, Operator::Compare(Comparison::Equal)),
    ("!=", EQUALITY, Operator::Compare(Comparison::Unequal)),
    ("<>", EQUALITY, Operator::Compare(Comparison::Unequal)),
    ("<", 8, Operator::Compare(Comparison::Less)),
    ("<=", 8, Operator::Compare(Comparison::AtMost)),
    (">", 8, Operator::Compare(Comparison::Greater)),
    (">=", 8, Operator::Compare(Comparison::AtLeast)),
    ("+", 9, Operator::Arithmetic(Arithmetic::Add)),
    ("-", 9, Operator::Arithmetic(Arithmetic::Subtract)),
    ("*", 10, Operator::Arithmetic(Arithmetic::Multiply)),
    ("/", 10, Operator::Arithmetic(Arithmetic::Divide)),
    ("%", 10, Operator::Arithmetic(Arithmetic::Remainder)),
];

type Parsed = Result<Syntax, Error>;

pub fn parse(text: &str, dialect: Dialect) -> Parsed {
    if text.len() > MAX_LENGTH {
        let at = text.floor_char_boundary(MAX_LENGTH);
        return Err(Error::new(
            &(at..at),
            "An expression can be at most 200,000 bytes long. Split it, or use a lookup.",
        ));
    }
    let mut parser =
        Parser { tokens: tokens(text, dialect)?, at: 0, nesting: 0, extended: dialect == Dialect::Default };
    // A spreadsheet's formula starts with one.
    parser.take("=");
    if *parser.peek(0) == Token::End {
        return Err(parser.error("The expression is empty."));
    }
    let syntax = parser.expression()?;
    match parser.peek(0) {
        Token::End => Ok(syntax),
        Token::Sign(")") => Err(parser.error("This ) closes nothing.").replacing("", "")),
        Token::Sign(",") => {
            Err(parser.error("A comma only separates the arguments of a function. Write a number as 1234.5."))
        }
        Token::Word(_) if !parser.extended => {
            Err(parser.error("An operator is missing here. The SSIS dialect has &&, || and !, but no AND, IN or LIKE."))
        }
        _ => Err(parser.unexpected("An operator is missing here. Put a column name with spaces in [brackets].".into())),
    }
}

struct Parser {
    tokens: Vec<(Token, Range<usize>)>,
    at: usize,
    nesting: usize,
    extended: bool,
}

impl Parser {
    fn entry(&self, at: usize) -> &(Token, Range<usize>) {
        &self.tokens[at.min(self.tokens.len() - 1)]
    }

    fn peek(&self, ahead: usize) -> &Token {
        &self.entry(self.at + ahead).0
    }

    fn position(&self) -> usize {
        self.entry(self.at).1.start
    }

    fn error(&self, message: impl Into<String>) -> Error {
        Error::new(&self.entry(self.at).1, message)
    }

    /// Whether a sign, or one of the default dialect's words, comes `ahead` tokens on.
    fn sees(&self, ahead: usize, wanted: &str) -> bool {
        match self.peek(ahead) {
            Token::Sign(sign) => *sign == wanted,
            Token::Word(word) => self.extended && word.eq_ignore_ascii_case(wanted),
            _ => false,
        }
    }

    fn take(&mut self, wanted: &str) -> bool {
        let found = self.sees(0, wanted);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, wanted: &str) -> Result<(), Error> {
        if self.take(wanted) { Ok(()) } else { Err(self.missing(wanted, format!("Expected {wanted} here."))) }
    }

    /// At the very end, a closing mark can be offered.
    fn missing(&self, wanted: &str, message: String) -> Error {
        match wanted {
            ")" | "]%" if *self.peek(0) == Token::End => {
                self.error(format!("A closing {wanted} is missing.")).replacing("", wanted)
            }
            "END" if *self.peek(0) == Token::End => self.error("This CASE has no END.").replacing("", " END"),
            _ => self.unexpected(message),
        }
    }

    /// Names the way to write it here, if this is where SQL or a spreadsheet goes on differently.
    fn unexpected(&self, otherwise: String) -> Error {
        let follows = |word: &str| matches!(&self.entry(self.at.saturating_sub(1)).0, Token::Word(last) if last.eq_ignore_ascii_case(word));
        self.error(match self.peek(0) {
            _ if self.sees(0, "OVER") => {
                "There is no OVER. Set partition_by, order_by and the frame on the Derived Column."
            }
            _ if self.sees(0, "ESCAPE") => "LIKE has no ESCAPE. Use CONTAINS or REG_MATCH to find a % or _.",
            _ if self.sees(0, ":") && self.sees(1, ":") => "Write CAST(value AS type).",
            _ if follows("INTERVAL") => "There is no INTERVAL. Add days as a number, or use DATEADD.",
            Token::Text(_) if self.extended && matches!(self.entry(self.at.saturating_sub(1)).0, Token::Text(_)) => {
                "To join text use +. For a quote inside double quotes, write \\\"."
            }
            _ => &otherwise,
        })
    }

    /// Closes a tree that began at `start` and ends with the last token taken.
    fn finish(&self, start: usize, form: Form) -> Parsed {
        let span = start..self.entry(self.at - 1).1.end;
        let depth = 1 + form.parts().iter().map(|part| part.depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Err(Error::new(&span, format!("An expression can chain at most {MAX_DEPTH} operators. Split it.")));
        }
        Ok(Syntax { form, span, depth })
    }

    fn apply(&self, start: usize, operator: Operator, parts: Vec<Syntax>) -> Parsed {
        self.finish(start, Form::Apply(operator, parts))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.nesting == MAX_NESTING {
            return Err(self.error(format!("An expression can nest at most {MAX_NESTING} levels deep. Split it.")));
        }
        self.nesting += 1;
        let parsed = deeper(|| parse(self));
        self.nesting -= 1;
        parsed
    }

    fn expression(&mut self) -> Parsed {
        let start = self.position();
        let mut parts = Vec::new();
        let mut last = self.binary(1)?;
        while self.take("?") {
            parts.extend([last, self.nested(Self::expression)?]);
            self.expect(":")?;
            last = self.binary(1)?;
        }
        if parts.is_empty() {
            return Ok(last);
        }
        parts.push(last);
        self.apply(start, Operator::Choose, parts)
    }

    fn operator(&self) -> Option<(u8, Operator)> {
        OPERATORS.iter().find(|(spelling, ..)| self.sees(0, spelling)).map(|(_, level, operator)| (*level, *operator))
    }

    /// `15%` with no value after it, as in `price * 15% - discount`.
    fn percentage(&self) -> Option<(&str, Range<usize>)> {
        let (Token::Number(number), span) = self.entry(self.at - 1) else { return None };
        let ends =
            matches!(self.peek(1), Token::End) || matches!(self.peek(1), Token::Sign(sign) if !"(%~".contains(sign));
        (self.extended && self.sees(0, "%") && span.end == self.position() && ends)
            .then_some((number, span.start..span.end + 1))
    }

    fn binary(&mut self, lowest: u8) -> Parsed {
        let start = self.position();
        let mut left = self.prefix()?;
        loop {
            let past_not = usize::from(self.sees(0, "NOT"));
            let tested =
                self.sees(0, "IS") || ["IN", "LIKE", "ILIKE", "BETWEEN"].iter().any(|word| self.sees(past_not, word));
            left = match self.operator() {
                Some(_) if let Some((number, span)) = self.percentage() => {
                    let error = Error::new(&span, "% gives a remainder. For a percentage, divide by 100.");
                    return Err(error.replacing("", format!("({number} / 100)")));
                }
                Some((level, operator)) if level >= lowest => {
                    self.at += 1;
                    let right = self.binary(level + 1)?;
                    self.apply(start, operator, vec![left, right])?
                }
                None if tested && EQUALITY >= lowest => self.test(start, left)?,
                _ => return Ok(left),
            };
        }
    }

    /// `IS NULL`, `IN`, `LIKE` and `BETWEEN`, each with its `NOT`.
    fn test(&mut self, start: usize, value: Syntax) -> Parsed {
        let is = self.take("IS");
        let negated = self.take("NOT");
        let mut parts = vec![value];
        let form = if is {
            self.expect("NULL")?;
            Form::Apply(Operator::IsNull, parts)
        } else if self.take("IN") {
            self.expect("(")?;
            if self.sees(0, ")") {
                return Err(self.error("IN needs at least one value."));
            }
            parts.extend(self.nested(|parser| parser.arguments(")"))?);
            Form::Apply(Operator::In, parts)
        } else if self.take("LIKE") {
            parts.push(self.binary(EQUALITY + 1)?);
            Form::Apply(Operator::Like, parts)
        } else if self.take("ILIKE") {
            parts.push(self.binary(EQUALITY + 1)?);
            let small =
                parts.into_iter().map(|part| self.finish(part.span.start, Form::Call("LOWER".to_owned(), vec![part])));
            Form::Apply(Operator::Like, small.collect::<Result<_, _>>()?)
        } else {
            self.expect("BETWEEN")?;
            parts.push(self.binary(EQUALITY + 1)?);
            self.expect("AND")?;
            parts.push(self.binary(EQUALITY + 1)?);
            Form::Apply(Operator::Between, parts)
        };
        let test = self.finish(start, form)?;
        if negated { self.apply(start, Operator::Not, vec![test]) } else { Ok(test) }
    }

    /// A column may be called `dt_start`, so the prefix alone makes no cast.
    fn sees_cast(&self) -> bool {
        let Token::Word(word) = self.peek(1) else { return false };
        let is_type = self.sees(2, ",") || Type::named(word, &[]).is_ok();
        let operand_follows = self.sees(2, ")") && !matches!(self.peek(3), Token::End | Token::Sign(_));
        word.to_ascii_uppercase().starts_with("DT_") && (is_type || operand_follows && word.starts_with("DT_"))
    }

    fn prefix(&mut self) -> Parsed {
        let start = self.position();
        let cast = self.sees_cast();
        let operator = if self.take("NOT") {
            let operand = self.nested(|parser| parser.binary(ABOVE_AND))?;
            return self.apply(start, Operator::Not, vec![operand]);
        } else if cast && self.take("(") {
            Operator::Cast(self.kind()?)
        } else if self.take("-") {
            Operator::Negate
        } else if self.take("!") {
            Operator::Not
        } else if self.take("~") {
            Operator::Complement
        } else if self.extended && self.take("+") {
            return self.nested(Self::prefix);
        } else {
            return self.nested(Self::primary);
        };
        let operand = self.nested(Self::prefix)?;
        self.apply(start, operator, vec![operand])
    }

    /// A type and the `)` after it: `DT_WSTR,50)` or `decimal(10,2))`.
    fn kind(&mut self) -> Result<Type, Error> {
        let start = self.position();
        let Token::Word(name) = self.peek(0).clone() else { return Err(self.error("Expected a type here.")) };
        self.at += 1;
        let enclosed = self.extended && self.sees(0, "(");
        let mut numbers = Vec::new();
        while self.take(if enclosed && numbers.is_empty() { "(" } else { "," }) {
            let number = if let Token::Number(number) = self.peek(0) { number.parse().ok() } else { None };
            numbers.push(number.ok_or_else(|| self.error("Expected a whole number here."))?);
            self.at += 1;
        }
        if enclosed {
            self.expect(")")?;
        }
        let span = start..self.position();
        self.expect(")")?;
        Type::named(&name, &numbers).map_err(|message| Error::new(&span, message))
    }

    /// Expressions up to and with the closing mark.
    fn arguments(&mut self, close: &str) -> Result<Vec<Syntax>, Error> {
        let mut arguments = Vec::new();
        while !self.take(close) {
            if !arguments.is_empty() && !self.take(",") {
                return Err(self.missing(close, format!("Expected , or {close} here.")));
            }
            arguments.push(self.expression()?);
        }
        Ok(arguments)
    }

    fn fold(&mut self, fold: Fold, start: usize) -> Result<Form, Error> {
        let parts = self.arguments("]%")?;
        let (count, inside) = if fold == Fold::Choose { (3, "condition, value, otherwise") } else { (1, "value") };
        match parts.len() == count {
            true => Ok(Form::Fold(fold, parts)),
            false => Err(Error::new(&(start..self.position()), format!("Write it as %{}[{inside}]%.", fold.name()))),
        }
    }

    fn primary(&mut self) -> Parsed {
        let start = self.position();
        let token = self.peek(0).clone();
        if let (true, Token::Word(name)) = (self.sees(0, "%") && self.sees(2, "%"), self.peek(1).clone()) {
            self.at += 3;
            return self.finish(start, Form::Macro(name));
        }
        if let (true, Token::Word(word)) = (self.sees(0, ":") && self.sees(2, "."), self.peek(1))
            && let Some(sort) = super::lookups::sort_of_call(word)
        {
            self.at += 3;
            let (Token::Word(name) | Token::Bracketed(name)) = self.peek(0).clone() else {
                return Err(self.error("Expected the name of a Lookup or Stored Procedure node here."));
            };
            self.at += 1;
            self.expect("(")?;
            let arguments = self.arguments(")")?;
            return self.finish(start, Form::Lookup(sort, name, arguments));
        }
        if matches!(token, Token::End) || matches!(token, Token::Sign(sign) if sign != "(") {
            return Err(self.error("A value is missing here."));
        }
        self.at += 1;
        let form = match token {
            Token::Number(number) => Form::Number(number),
            Token::Text(text) => Form::Text(text),
            Token::Parameter(name) => Form::Parameter(name),
            Token::Bracketed(name) => self.column(name)?,
            Token::Word(word) => self.word(word)?,
            Token::Fold(fold) => self.fold(fold, start)?,
            _ => {
                let inner = self.expression()?;
                self.expect(")")?;
                return Ok(inner);
            }
        };
        self.finish(start, form)
    }

    fn word(&mut self, word: String) -> Result<Form, Error> {
        let starts_value = !matches!(self.peek(0), Token::End | Token::Sign(_)) || self.sees(0, "(");
        let upper = word.to_ascii_uppercase();
        Ok(match upper.as_str() {
            "TRUE" | "FALSE" => {
                self.at += if self.extended && self.sees(0, "(") && self.sees(1, ")") { 2 } else { 0 };
                Form::Boolean(upper == "TRUE")
            }
            "DATE" | "TIME" | "TIMESTAMP" if self.extended && matches!(self.peek(0), Token::Text(_)) => {
                Form::Apply(Operator::Cast(Type::named(&upper, &[]).unwrap_or(Type::Date)), vec![self.primary()?])
            }
            "EXTRACT" if self.extended && self.sees(0, "(") && self.sees(2, "FROM") => {
                self.at += 1;
                let part = self.primary()?;
                self.at += 1;
                let parts = vec![part, self.expression()?];
                self.expect(")")?;
                Form::Call("DATEPART".to_owned(), parts)
            }
            "NULL" if self.take("(") => Form::Null(self.kind()?),
            "NULL" if self.extended => Form::Null(Type::Empty),
            "NULL" => return Err(self.error("In the SSIS dialect NULL needs a type, as in NULL(DT_I4).")),
            "CASE" if self.extended && starts_value => self.case()?,
            "CAST" | "TRY_CAST" if self.extended && self.take("(") => {
                let start = self.entry(self.at - 2).1.start;
                let value = self.expression()?;
                self.expect("AS")?;
                let cast = Form::Apply(Operator::Cast(self.kind()?), vec![value]);
                if upper == "CAST" {
                    return Ok(cast);
                }
                Form::Call(
                    "IFERROR".to_owned(),
                    vec![self.finish(start, cast)?, self.finish(start, Form::Null(Type::Empty))?],
                )
            }
            "COUNT" if self.extended && self.sees(0, "(") && self.sees(1, "*") && self.sees(2, ")") => {
                self.at += 3;
                Form::Call(upper, Vec::new())
            }
            _ if self.take("(") => Form::Call(upper, self.arguments(")")?),
            _ => self.column(word)?,
        })
    }

    fn column(&mut self, first: String) -> Result<Form, Error> {
        if !self.take(".") {
            return Ok(Form::Column { source: None, name: first });
        }
        let (Token::Word(name) | Token::Bracketed(name)) = self.peek(0).clone() else {
            return Err(self.error("Expected a column's name here."));
        };
        self.at += 1;
        Ok(Form::Column { source: Some(first), name })
    }

    fn case(&mut self) -> Result<Form, Error> {
        let mut parts = Vec::new();
        let operator = if self.sees(0, "WHEN") { Operator::Case } else { Operator::Switch };
        if operator == Operator::Switch {
            parts.push(self.expression()?);
        }
        self.expect("WHEN")?;
        loop {
            parts.push(self.expression()?);
            self.expect("THEN")?;
            parts.push(self.expression()?);
            if !self.take("WHEN") {
                break;
            }
        }
        parts.push(if self.take("ELSE") {
            self.expression()?
        } else {
            Syntax { form: Form::Null(Type::Empty), span: self.entry(self.at).1.clone(), depth: 1 }
        });
        self.expect("END")?;
        Ok(Form::Apply(operator, parts))
    }
}
