//! The columns of several tables as those of one. They meet by name, and a type holds for them all.

use indexmap::IndexMap;
use serde_json::Value as Json;

use super::{Piece, Reading};
use crate::diagnostic::Diagnostic;
use crate::formats::{Column, Content, limits};
use crate::nodes::Context;
use crate::nodes::support::settings::{ColumnName, choice_name};
use crate::spelling::same_names;
use crate::values::convert::allowed;
use crate::values::format::some_quoted;
use crate::values::guess::{Evidence, Guess, Habits};
use crate::values::written::amount::DecimalMark;
use crate::values::{Decimal, Field, Places, Schema, Type};

pub struct Columns {
    pub schema: Schema,
    /// For each piece, and each of its own columns: its position in the schema and how to read it.
    pub readings: Vec<Vec<Option<(usize, Guess)>>>,
}

/// A piece, and the position of one of its columns.
type Origin = (usize, usize);

impl Reading<'_> {
    pub(super) fn columns(&self, context: &mut Context) -> Result<Columns, Diagnostic> {
        let mut origins = self.origins(context)?;
        let named =
            self.types.types.keys().chain(self.errors.into_iter().flat_map(|errors| errors.column_errors.keys()));
        let named: Vec<&str> = named.map(String::as_str).collect::<indexmap::IndexSet<_>>().into_iter().collect();
        if origins.is_empty() {
            origins.extend(self.types.types.keys().map(|name| (name.clone(), Vec::new())));
        }
        let known: Vec<&str> = origins.keys().map(String::as_str).collect();
        let mut names = known.clone();
        for (at, name) in same_names(named.iter().copied(), &known)
            .into_iter()
            .zip(&named)
            .filter_map(|(at, name)| Some((at?, *name)))
        {
            if std::mem::replace(&mut names[at], name) != name {
                context.report(Diagnostic::taken_for(known[at], name).at("types"));
            }
        }
        let readings = self.pieces.iter().map(|piece| vec![None; piece.part.findings().columns.len()]).collect();
        let (mut columns, mut all) = (Columns { schema: Schema::default(), readings }, Vec::new());
        for (at, (name, origins)) in names.into_iter().zip(origins.values()).enumerate() {
            let (kind, guesses) = self.guesses(context, name, origins);
            let fields = guesses.iter().map(|guess| guess.field(name));
            columns.schema.add_like(
                name,
                &fields.reduce(|all, one| all.merged_with(&one, kind)).unwrap_or(Field::new(name, kind)),
            );
            all.extend(guesses.iter().cloned());
            origins
                .iter()
                .zip(guesses)
                .for_each(|((piece, own), guess)| columns.readings[*piece][*own] = Some((at, guess)));
        }
        if columns.schema.fields().len() == 0 {
            let what = self.pieces.first().map_or("There is no table to read".to_owned(), |piece| {
                format!("{} has no header and no rows", piece.place())
            });
            return Err(Diagnostic::error(format!("{what}. To go on without rows, name the columns in types."))
                .at(self.property));
        }
        for name in named {
            let property = if self.types.types.contains_key(name) { "types" } else { "column_errors" };
            context.column(&columns.schema, &ColumnName(name.to_owned()), &format!("{property}.{name}"));
        }
        context
            .lowered
            .inspection
            .iter_mut()
            .for_each(|inspection| inspection.detected.extend(detected(&columns.schema, &all)));
        Ok(columns)
    }

    /// Where each column is in the pieces that have it.
    fn origins(&self, context: &mut Context) -> Result<IndexMap<String, Vec<Origin>>, Diagnostic> {
        let (mut origins, mut first) = (IndexMap::<String, Vec<Origin>>::new(), None::<&Piece>);
        let (neighbours, node) = (context.around.neighbours, context.around.name);
        for (number, piece) in self.pieces.iter().enumerate() {
            let is_empty = |column: &Column| matches!(&column.content, Content::Guessed(evidence) if evidence.verdict(Habits::default()).kind == Type::Empty);
            let is_wanted = |column: &Column| {
                !column.is_spare
                    || !is_empty(column)
                    || column.name.starts_with("column_") && neighbours.name_column(node, &column.name)
            };
            let own: Vec<(usize, &Column)> =
                piece.part.findings().columns.iter().enumerate().filter(|(_, column)| is_wanted(column)).collect();
            let known: Vec<&str> = origins.keys().map(String::as_str).collect();
            let places = same_names(own.iter().map(|(_, column)| &*column.name), &known);
            let (width, mut is_lacking) = (known.len(), vec![true; known.len()]);
            for ((at, column), place) in own.iter().zip(places) {
                let place = place.unwrap_or_else(|| origins.insert_full(column.name.clone(), Vec::new()).0);
                origins[place].push((number, *at));
                is_lacking.get_mut(place).into_iter().for_each(|is_lacking| *is_lacking = false);
            }
            limits::check_columns(origins.len()).map_err(|why| super::files::cannot_read(&piece.place(), &why))?;
            if own.is_empty() {
                let problem = if self.pieces.len() == 1 || self.allows_mismatch || piece.part.chunk_count() == 0 {
                    Diagnostic::note
                } else {
                    Diagnostic::warning
                };
                context.report(problem(format!("{} has no header and no rows.", piece.place())).at(self.property));
                continue;
            }
            let Some(first) = first.replace(first.unwrap_or(piece)) else { continue };
            let lacking: Vec<&str> =
                origins.keys().zip(is_lacking).filter(|(_, is_lacking)| *is_lacking).map(|(name, _)| &**name).collect();
            let further = origins.keys().skip(width).map(String::as_str);
            let differences = [
                (further.len() > 0).then(|| format!("has {} too", some_quoted(further))),
                (!lacking.is_empty()).then(|| format!("lacks {}", some_quoted(lacking))),
            ];
            let differences = differences.into_iter().flatten().collect::<Vec<_>>().join(", and ");
            let message = format!("{} has other columns than {}: it {differences}.", piece.place(), first.place());
            match self.allows_mismatch {
                _ if differences.is_empty() => {}
                true if origins.len() > width => context.report(Diagnostic::note(message).at("on_column_mismatch")),
                true => {}
                false => {
                    return Err(Diagnostic::error(
                        message + " To fill the gaps with NULL, set on_column_mismatch to \"allow\".",
                    )
                    .at("on_column_mismatch"));
                }
            }
        }
        Ok(origins)
    }

    /// The type of a column, and how each piece that has it is to be read.
    fn guesses(&self, context: &mut Context, name: &str, origins: &[Origin]) -> (Type, Vec<Guess>) {
        let findings = origins.iter().map(|(piece, at)| (self.pieces[*piece].part.findings(), *at));
        let contents: Vec<(&Content, Habits)> =
            findings.map(|(findings, at)| (&findings.columns[at].content, findings.habits)).collect();
        let verdicts = |comma_likely: bool| -> Vec<Guess> {
            let own = contents.iter().map(|(content, habits)| match content {
                Content::Guessed(evidence) => {
                    evidence.verdict(Habits { comma_likely: habits.comma_likely || comma_likely, ..*habits })
                }
                Content::Pinned(guess) => guess.clone(),
                Content::Stated(kind) => Guess::plain(*kind, *habits),
            });
            own.collect()
        };
        // Beside a file with decimal commas, 1.234 is in doubt.
        let mut own = verdicts(verdicts(false).iter().any(|guess| guess.mark == Some(DecimalMark::Comma)));
        let kind = match self.types.types.get(name).map(|kind| kind.kind()) {
            Some(kind) => {
                if let Some(stated) = own.iter().find(|guess| !allowed(guess.kind, kind)) {
                    context.refuse(
                        &format!("types.{name}"),
                        format!("\"{name}\" is {}, which cannot become {kind}.", stated.kind),
                    );
                }
                kind
            }
            None => {
                let together =
                    together(&contents).filter(|together| !together.kind.is_text() || !are_spelt_apart(&own));
                together.into_iter().for_each(|together| own.fill(together));
                self.common(context, name, &own)
            }
        };
        (
            kind,
            own.into_iter()
                .map(|guess| Guess { kind, is_swappable: guess.is_swappable && kind.has_date(), ..guess })
                .collect(),
        )
    }

    fn common(&self, context: &mut Context, name: &str, guesses: &[Guess]) -> Type {
        let doubts = guesses.iter().filter_map(|guess| guess.doubt.as_ref());
        if let Some(doubt) =
            doubts.max_by_key(|doubt| doubt.is_ambiguous).filter(|doubt| doubt.is_ambiguous || self.errors.is_some())
        {
            let say = if doubt.is_ambiguous { Diagnostic::warning } else { Diagnostic::note };
            context.report(
                say(format!("The column \"{name}\" stays text: {}. {}.", doubt.reason, doubt.advice)).at(doubt.setting),
            );
        }
        let common = guesses.iter().try_fold(Type::Empty, |all, guess| all.common(guess.kind));
        let has_zeros = |guess: &Guess| matches!(guess.kind, Type::Decimal(own) if own.places != Places::Trimmed);
        let common = common.map(|kind| match kind {
            Type::Decimal(all) if !guesses.iter().any(has_zeros) => {
                Type::Decimal(Decimal { places: Places::Trimmed, ..all })
            }
            kind => kind,
        });
        common.unwrap_or_else(|| {
            let kind = if guesses.iter().any(|guess| guess.kind.is_nested()) { Type::JSON } else { Type::TEXT };
            context.report(
                Diagnostic::note(format!(
                    "The column \"{name}\" has other types in some files than in others, so it is {kind}."
                ))
                .at("types"),
            );
            kind
        })
    }
}

/// The verdict on all files as one, which also settles what is in doubt in one of them. Files with other habits may
/// come from elsewhere, and so say nothing about each other.
fn together(contents: &[(&Content, Habits)]) -> Option<Guess> {
    let (mut all, habits) = (Evidence::default(), contents.first()?.1);
    for (content, own) in contents {
        let (Content::Guessed(evidence), true) = (content, *own == habits) else { return None };
        all.merge((**evidence).clone());
    }
    Some(all.verdict(habits))
}

/// Whether each file has numbers or dates by itself, but in another spelling than the next.
fn are_spelt_apart(guesses: &[Guess]) -> bool {
    let typed: Vec<&Guess> = guesses.iter().filter(|guess| guess.kind != Type::Empty).collect();
    typed.iter().all(|guess| !guess.kind.is_text())
        && typed.windows(2).any(|pair| (pair[0].mark, pair[0].date_order) != (pair[1].mark, pair[1].date_order))
}

/// The spellings that hold for all columns, and their types.
fn detected(schema: &Schema, guesses: &[Guess]) -> Vec<(&'static str, Json)> {
    let only = |mut values: Vec<String>| {
        values.dedup();
        values.pop().filter(|_| values.is_empty()).map(Json::from)
    };
    let orders = guesses.iter().filter(|guess| guess.needs_order).filter_map(|guess| guess.date_order).map(choice_name);
    let has_point = |guess: &&Guess| guess.kind.scale() > 0 || guess.kind.is_float() || guess.mark.is_some();
    let marks = guesses.iter().filter(has_point).map(|guess| guess.mark.map_or(".".to_owned(), choice_name));
    let types = schema.fields().filter(|field| field.kind != Type::Empty && !field.kind.is_nested());
    let types: Json = types.map(|field| (&field.name, field.kind.to_string())).collect();
    let marks = only(marks.collect()).filter(|_| guesses.iter().any(|guess| guess.mark.is_some()));
    let found = [("date_order", only(orders.collect())), ("decimal_mark", marks), ("types", Some(types))];
    found.into_iter().filter_map(|(setting, value)| Some((setting, value?))).collect()
}
