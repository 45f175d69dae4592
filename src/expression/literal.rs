//! A value that someone has typed or chosen, as an expression spells it.

use super::syntax::{Form, Operator, Syntax};
use super::{Dialect, parse, print};
use crate::values::{Type, convert, format::Cells, parse::number};

/// The error says why the text is no value of this type.
pub fn literal(text: &str, kind: Type, dialect: Dialect) -> Result<String, String> {
    let of = |form| print(&Syntax { form, span: 0..0, depth: 0 }, dialect);
    // A limit may have more places than its column.
    let takes_number = kind == Type::Empty || (kind.is_number() && kind != Type::Single);
    if takes_number && number(text.trim()).is_some() && parse(text, dialect).is_ok() {
        return Ok(text.trim().to_owned());
    }
    if kind.is_text() || kind == Type::Empty {
        return Ok(of(Form::Text(text.to_owned())));
    }
    let value = convert::single(text, kind).map_err(|why| format!("This cannot be used: {why}."))?;
    let text = Cells::new(&value).ok().and_then(|cells| cells.text(0)).unwrap_or_default();
    Ok(match kind {
        Type::Boolean => text.to_uppercase(),
        _ => of(Form::Apply(Operator::Cast(kind), vec![Syntax { form: Form::Text(text), span: 0..0, depth: 0 }])),
    })
}
