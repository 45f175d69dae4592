//! The columns and types that paths lead to. They follow from the input's types, so no rows are needed.

use crate::diagnostic::Diagnostic;
use crate::formats::tree::{Outline, Path, Step};
use crate::nodes::support::hierarchy::Levels;
use crate::spelling::suggest;
use crate::values::format::quoted;
use crate::values::nested::Nesting::{Any, List, Struct};
use crate::values::{Field, Schema, Type};

fn entry_of(kind: Type) -> Type {
    if let Type::Nested(List(entry)) = kind { *entry } else { kind }
}

/// Follows a path through types. `around` has those of the structs that it starts in, and last that of its start.
/// Gives the same for its end, and whether it went through a list. The error is a sentence.
fn follow(path: &Path, around: &[Type]) -> Result<(Vec<Type>, bool), String> {
    let kept =
        around.len().checked_sub(path.ups).filter(|kept| *kept > 0).ok_or("Nothing is around the row itself.")?;
    let (mut around, mut is_several) = (around[..kept].to_vec(), false);
    for step in &path.steps {
        let mut kind = around.pop().unwrap_or(Type::JSON);
        while matches!((step, kind), (Step::Name(_), Type::Nested(List(_)))) {
            (kind, is_several) = (entry_of(kind), true);
        }
        is_several |= matches!(step, Step::Entries | Step::Members);
        match (step, kind) {
            (Step::Name(name), Type::Nested(Struct(fields))) => {
                let what = if around.is_empty() { "column" } else { "field" };
                let advice = || suggest(name, fields.iter().map(|(own, _)| &**own));
                let field = fields.iter().find(|(own, _)| own == name);
                around.extend([kind, field.ok_or_else(|| format!("There is no {what} \"{name}\".{}", advice()))?.1]);
            }
            (Step::Members, Type::Nested(Struct(fields))) => {
                let common = fields.iter().try_fold(Type::Empty, |common, (_, kind)| common.common(*kind));
                around.extend([kind, common.unwrap_or(Type::JSON)]);
            }
            (Step::Name(_) | Step::Members, Type::Nested(Any) | Type::Empty) => around.extend([kind, kind]),
            (Step::Name(name), _) => return Err(format!("Before {} comes {kind}, which has no fields.", quoted(name))),
            _ => around.push(entry_of(kind)),
        }
    }
    Ok((around, is_several))
}

fn struct_of<'a>(fields: impl Iterator<Item = &'a Field>) -> Type {
    Struct(fields.map(|field| (field.name.clone(), field.kind)).collect()).kind()
}

/// Gives the levels the columns and types that follow from those of the input.
pub fn settle(levels: &mut Levels, input: &Schema, spreads: bool) -> Result<(), Diagnostic> {
    let mut items = Vec::<Vec<Type>>::new();
    while let Some(level) = levels.0.get(items.len()) {
        let (at, rows, top) = (items.len(), level.rows.clone().unwrap_or_default(), [struct_of(input.fields())]);
        let found = follow(&rows, level.parent.map_or(&top[..], |outer| &items[outer]));
        let (mut around, _) = found.map_err(|why| Diagnostic::error(why).at(format!("{}rows", level.property)))?;
        let is_spread = matches!(rows.steps.last(), Some(Step::Entries | Step::Members));
        around.last_mut().filter(|_| !is_spread).into_iter().for_each(|kind| *kind = entry_of(*kind));
        let is_automatic = level.picks.is_empty() && !level.is_filled;
        if is_automatic {
            let nested = || input.fields().filter(|field| field.kind.is_nested());
            let is_row = around.len() == 1;
            let kind = if is_row { struct_of(nested()) } else { around[around.len() - 1] };
            if !is_row || nested().next().is_some() {
                levels.fill(at, &Outline::of_type(kind), spreads);
            }
        }
        let level = &mut levels.0[at];
        for pick in &mut level.picks {
            let found = follow(&pick.path, &around).map_err(|why| Diagnostic::error(why).at(&pick.property))?;
            pick.guess.kind = match found {
                _ if !pick.is_open && !level.is_filled => pick.guess.kind,
                _ if pick.path.wants_name => Type::TEXT,
                (ends, true) => List(ends[ends.len() - 1]).kind(),
                (ends, false) => ends[ends.len() - 1],
            };
        }
        items.push(around);
    }
    Ok(())
}
