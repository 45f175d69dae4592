//! Expressions. An operator is written for the sorts of its operands, and what is not known passes as it is.

use super::sort::Sort;
use super::tokens::{Kind, Token, Tokens, after, entries, is_at, path};
use super::translator::{MARK, Term, Translator, joined, text_literal};

fn starts_operand(tokens: Tokens) -> bool {
    let tokens = &tokens[tokens.iter().take_while(|token| token.is("- + ~")).count()..];
    tokens.first().is_some_and(|first| match first.kind {
        Kind::Word => first.is_name() || first.is("left right isnull") && tokens.get(1).is_some_and(Token::is_group),
        Kind::Sign | Kind::Go(_) => false,
        _ => true,
    })
}

/// Takes one of these operators, if an operand follows it.
fn operator<'t>(rest: &mut Tokens<'t>, words: &str) -> Option<&'t str> {
    let (text, own) = (rest.first()?.text, after(rest, words).filter(|own| starts_operand(own))?);
    *rest = own;
    Some(text)
}

fn sort_of_number(text: &str) -> Sort {
    match text.split_once('.') {
        _ if text.contains(['x', 'X']) => Sort::Unknown,
        _ if text.contains(['e', 'E']) => Sort::Float,
        Some((_, places)) => Sort::Decimal(places.len().try_into().ok()),
        None => Sort::Integer,
    }
}

impl Translator<'_> {
    pub fn terms(&mut self, mut rest: Tokens) -> Term {
        let (mut parts, starts_distinct) = (Vec::new(), is_at(rest, 0, "distinct"));
        while let [first, others @ ..] = rest {
            if starts_operand(rest) {
                parts.push(self.comparison(&mut rest));
                continue;
            }
            rest = others;
            match first.text.to_lowercase().as_str() {
                "collate" if self.is_transact && is_at(rest, 0, "database_default") => rest = &rest[1..],
                "collate" | "for" | "^" if self.is_transact => drop(self.refuse(&first.text.to_uppercase())),
                _ => parts.push(Term::new(first.text, Sort::Unknown)),
            }
        }
        match &parts[usize::from(starts_distinct).min(parts.len())..] {
            [only] => Term { sql: joined(&parts, " "), ..only.clone() },
            _ => Term::new(joined(parts, " "), Sort::Unknown),
        }
    }

    fn comparison(&mut self, rest: &mut Tokens) -> Term {
        let left = self.sum(rest);
        let negated = after(rest, "not").filter(|own| is_at(own, 0, "between in like") && starts_operand(&own[1..]));
        let not = if negated.is_some() { "not " } else { "" };
        *rest = negated.unwrap_or(rest);
        let sql = if let Some(sign) = operator(rest, "= <> != < > <= >=") {
            let right = self.sum(rest);
            let (left, right) = self.comparable(left, vec![right]);
            format!("{left} {sign} {}", joined(right, ""))
        } else if operator(rest, "between").is_some() {
            let mut limits = vec![self.sum(rest)];
            limits.extend(operator(rest, "and").map(|_| self.sum(rest)));
            let (left, limits) = self.comparable(left, limits);
            format!("{left} {not}between {}", joined(limits, " and "))
        } else if operator(rest, "like").is_some() {
            let pattern = self.sum(rest);
            if has_set(&pattern.sql) && self.means_t_sql("LIKE") {
                self.refuse("A set of characters in LIKE, such as [a-z],");
            }
            // There a backslash would escape.
            let plain = self.is_transact && !self.is_sqlite() && !is_at(rest, 0, "escape");
            format!("{left} {not}like {pattern}{}", if plain { " escape ''" } else { "" })
        } else if operator(rest, "in").is_some() {
            match rest.split_first().filter(|(list, _)| list.is_group() && !is_at(&list.inner, 0, "select with values"))
            {
                Some((list, others)) => {
                    *rest = others;
                    let values = entries(&list.inner).into_iter().map(|entry| self.terms(entry)).collect();
                    let (left, values) = self.comparable(left, values);
                    format!("{left} {not}in ({})", joined(values, ", "))
                }
                None => format!("{left} {not}in {}", self.sum(rest)),
            }
        } else {
            return left;
        };
        Term::new(sql, Sort::Unknown)
    }

    /// SQLite compares dates as they are spelt, and PostgreSQL compares no boolean with a number.
    fn comparable(&mut self, left: Term, others: Vec<Term>) -> (Term, Vec<Term>) {
        let all = || others.iter().chain([&left]);
        let has = |sort: Sort| all().any(|term| term.sort == sort);
        let are_stored_alike = all().all(|term| term.is_column && term.sort == left.sort);
        let by_moment = self.is_sqlite() && (has(Sort::Date) || has(Sort::Moment)) && !are_stored_alike;
        let (by_number, by_flag) = (!self.is_sqlite() && has(Sort::Flag) && has(Sort::Integer), has(Sort::Flag));
        let mut fitted = |term: Term| match term.sort {
            _ if by_moment => Term::new(format!("flumen_moment({term})"), Sort::Moment),
            Sort::Flag if by_number => self.stored_as(term, Sort::Integer),
            Sort::Text if by_flag => self.stored_as(term, Sort::Flag),
            _ => term,
        };
        (fitted(left), others.into_iter().map(fitted).collect())
    }

    /// As SQL Server converts a value for a column of this sort.
    pub fn stored_as(&mut self, term: Term, sort: Sort) -> Term {
        let digits = term.sql.strip_prefix("0x").filter(|digits| digits.chars().all(|digit| digit.is_ascii_hexdigit()));
        let sql = match (term.sort, sort) {
            _ if term.sql.eq_ignore_ascii_case("null") || term.sql.eq_ignore_ascii_case("default") => return term,
            (_, Sort::Binary) if let Some(digits) = digits => {
                self.either(format!("x'{digits}'"), format!("'\\x{digits}'"))
            }
            (Sort::Decimal(_) | Sort::Float, Sort::Integer) if self.is_transact => {
                self.either(format!("cast({term} as integer)"), format!("trunc({term})"))
            }
            (Sort::Integer, Sort::Flag) if !self.is_sqlite() => format!("({term} <> 0)"),
            (Sort::Flag, Sort::Integer | Sort::Decimal(_) | Sort::Float) if !self.is_sqlite() => {
                format!("cast({term} as integer)")
            }
            _ if !self.is_sqlite() || !self.is_transact && !term.is_mark() => return term,
            (Sort::Text, Sort::Flag) => format!("flumen_cast({term}, 'bit')"),
            (from, Sort::Date) if from != sort => format!("flumen_cast({term}, 'date')"),
            (from, Sort::Moment) if from != sort || !term.is_column => format!("flumen_cast({term}, 'datetime')"),
            (Sort::Decimal(Some(own)), Sort::Decimal(Some(places))) if own <= places => return term,
            (Sort::Decimal(_) | Sort::Float, Sort::Decimal(Some(places))) if self.is_transact => {
                format!("flumen_cast({term}, '{places}')")
            }
            _ => return term,
        };
        Term::new(sql, sort)
    }

    /// Makes values that stand for each other alike, and gives their sort.
    pub fn united(&mut self, terms: &mut [&mut Term]) -> Sort {
        let sort = terms.iter().fold(Sort::Unknown, |sort, term| sort.wider(term.sort));
        let has_flag = terms.iter().any(|term| term.sort == Sort::Flag);
        let are_bits =
            has_flag && terms.iter().all(|term| term.sort != Sort::Integer || matches!(&*term.sql, "0" | "1"));
        let sort = if are_bits && sort == Sort::Integer { Sort::Flag } else { sort };
        for term in terms.iter_mut().filter(|term| has_flag || sort.has_date() && term.sort == Sort::Text) {
            **term = self.stored_as(std::mem::take(*term), sort);
        }
        sort
    }

    fn sum(&mut self, rest: &mut Tokens) -> Term {
        let mut left = self.product_of(rest);
        while let Some(sign) = operator(rest, "+ -") {
            let right = self.product_of(rest);
            left = self.arithmetic(left, sign, right);
        }
        left
    }

    fn product_of(&mut self, rest: &mut Tokens) -> Term {
        let mut left = self.signed(rest);
        while let Some(sign) = operator(rest, "* / %") {
            let right = self.signed(rest);
            left = self.arithmetic(left, sign, right);
        }
        left
    }

    pub fn arithmetic(&mut self, left: Term, sign: &str, right: Term) -> Term {
        let [left, right] =
            [left, right].map(|term| if term.sort == Sort::Flag { self.stored_as(term, Sort::Integer) } else { term });
        let (sorts, sort) = ([left.sort, right.sort], left.sort.wider(right.sort));
        let is_wording = |term: &Term| {
            term.sql.eq_ignore_ascii_case("null")
                || term.literal().is_some_and(|text| crate::values::parse::number(text).is_none())
        };
        let joins = sorts == [Sort::Text; 2] || sort == Sort::Text && (is_wording(&left) || is_wording(&right));
        let (sql, sort) = match sign {
            "+" if joins && !(self.is_sqlite() && sorts.contains(&Sort::Unknown)) => {
                (format!("({left} || {right})"), sort)
            }
            "+" | "-" if self.is_sqlite() && !sorts.iter().all(|sort| sort.is_number()) => {
                let sort = if sort == Sort::Text && !joins { Sort::Unknown } else { sort };
                (format!("flumen_{}({left}, {right})", if sign == "+" { "plus" } else { "minus" }), sort)
            }
            "+" | "-" if left.sort == Sort::Moment && right.sort.is_number() => {
                (format!("({left} {sign} ({right}) * interval '1 day')"), sort)
            }
            "+" | "-" => (
                format!("{left} {sign} {right}"),
                if sort == Sort::Text || right.sort.has_date() { Sort::Unknown } else { sort },
            ),
            "%" if self.is_sqlite() && sort.has_fraction() && self.means_t_sql("%") => {
                return self.refuse("% of a number with a fraction");
            }
            "/" if self.is_sqlite() => {
                // It keeps 10.00 as an integer, and gives NULL for a division by zero.
                let guards = self.is_transact && !right.sql.parse::<f64>().is_ok_and(|number| number != 0.0);
                let real = if sort.has_fraction() { " * 1.0" } else { "" };
                let divisor = if guards { format!("flumen_divisor({right})") } else { right.sql };
                (
                    format!("{left}{real} / {divisor}"),
                    if let Sort::Decimal(_) = sort { Sort::Decimal(None) } else { sort },
                )
            }
            _ => {
                let sort = match (sign, sorts) {
                    ("*", [Sort::Decimal(a), Sort::Decimal(b)]) => {
                        Sort::Decimal(a.zip(b).and_then(|(a, b)| a.checked_add(b)))
                    }
                    ("/", _) if matches!(sort, Sort::Decimal(_)) => Sort::Decimal(None),
                    _ if sort.is_number() => sort,
                    _ => Sort::Unknown,
                };
                (format!("{left} {sign} {right}"), sort)
            }
        };
        // What is not known may have a fraction.
        Term::new(sql, if sort == Sort::Integer && sorts.contains(&Sort::Unknown) { Sort::Unknown } else { sort })
    }

    fn signed(&mut self, rest: &mut Tokens) -> Term {
        let signs;
        (signs, *rest) = rest.split_at(rest.iter().take_while(|token| token.is("- + ~")).count());
        let term = self.operand(rest);
        match signs {
            [] => term,
            [only] if only.is("~") && term.sort == Sort::Flag => Term::new(format!("(not {term})"), Sort::Flag),
            _ => Term::new(format!("{} {term}", joined(signs.iter().map(|sign| sign.text), " ")), term.sort),
        }
    }

    fn operand(&mut self, rest: &mut Tokens) -> Term {
        let (parts, others) = path(rest);
        let Some(first) = rest.first() else { return Term::default() };
        *rest = if parts.is_empty() { &rest[1..] } else { others };
        match first.kind {
            Kind::Text => Term::new(text_literal(&first.content()), Sort::Text),
            Kind::Number => Term::new(first.text, sort_of_number(first.text)),
            Kind::Mark(at) => Term::new(format!("{MARK}{at}{MARK}"), self.sorts.get(at).copied().unwrap_or_default()),
            Kind::Group => self.group(&first.inner),
            Kind::Case => self.case(&first.inner),
            _ if rest.first().is_some_and(Token::is_group) => self.call(&parts, rest),
            _ if first.is("current_timestamp") && self.is_transact => self.now(false),
            _ if first.is("@@identity") => self.last_identity(),
            _ => self.column(&parts),
        }
    }

    pub fn group(&mut self, inner: Tokens) -> Term {
        let outer = self.sources.len();
        let is_query =
            is_at(inner, 0, "select with values") || inner.iter().any(|token| token.is("union except intersect"));
        let term = match is_query {
            true => {
                let (sql, columns) = self.query(inner);
                Term::new(sql, columns.first().map(|first| first.sort).unwrap_or_default())
            }
            false => self.terms(inner),
        };
        self.sources.truncate(outer);
        Term { sql: format!("({term})"), ..term }
    }

    fn case(&mut self, inner: Tokens) -> Term {
        let pieces = inner.split(|token| token.is("when then else")).map(|piece| self.terms(piece));
        let words = inner.iter().filter(|token| token.is("when then else")).map(|token| token.text);
        let mut pieces: Vec<(&str, Term)> = std::iter::once("case").chain(words).zip(pieces).collect();
        if pieces[0].1.sort == Sort::Flag {
            pieces[0].1 =
                self.stored_as(pieces[0].1.clone(), if self.is_transact { Sort::Integer } else { Sort::Flag });
        }
        let results = pieces.iter_mut().skip(1).filter(|(word, _)| !word.eq_ignore_ascii_case("when"));
        let sort = self.united(&mut Vec::from_iter(results.map(|(_, term)| term)));
        Term::new(joined(pieces.iter().map(|(word, term)| format!("{word} {term}")), " ") + " end", sort)
    }
}

/// Whether one of the texts in a pattern has a bracket.
fn has_set(pattern: &str) -> bool {
    pattern.split('\'').skip(1).step_by(2).any(|text| text.contains('['))
}
