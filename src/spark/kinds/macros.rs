//! Writes the macros of a Derived Column out, as one expression for each column that they stand for.

use serde::Deserialize;

use crate::diagnostic::Diagnostic;
use crate::expression::macros::{self, Macro, Member};
use crate::expression::syntax::{Form, Syntax};
use crate::expression::{self, Formula, spell_column};
use crate::nodes::support::column_set::ColumnSet;
use crate::spark::node::Node;
use crate::spark::settings::Settings;
use crate::spark::{Translated, cannot};
use crate::values::Schema;

pub struct Macros {
    declared: Vec<Macro>,
    /// How an expression spells each member of each.
    spellings: Vec<Vec<String>>,
}

/// One column of an entry.
pub struct Written {
    pub name: String,
    pub expression: String,
    pub syntax: Syntax,
}

impl Macros {
    pub fn of(node: &Node, schema: &Schema) -> Translated<Self> {
        let (mut declared, mut spellings) = (Vec::new(), Vec::new());
        for own in node.settings.records("macros") {
            let constant = |text: &str| match Formula::compile(text, &Schema::default(), &node.level.scope) {
                Ok(formula) if !node.varies(text) => Ok((Member::constant(&formula), format!("({text}\n)"))),
                _ => Err(own.refusal("values", "a macro whose constants follow parameters")),
            };
            let mut members = own.texts("values").into_iter().map(constant).collect::<Translated<Vec<_>>>()?;
            if members.is_empty() {
                let set = ColumnSet::deserialize(own.json).map_err(Diagnostic::internal)?;
                members
                    .extend(set.among(schema).iter().map(|own| (Member::column(&own.name), spell_column(&own.name))));
            }
            let (members, texts) = members.into_iter().unzip();
            declared.push(Macro { name: own.text("name").to_owned(), members });
            spellings.push(texts);
        }
        Ok(Self { declared, spellings })
    }

    pub fn written_out(&self, node: &Node, entry: &Settings) -> Translated<Vec<Written>> {
        let parse = |text: &str| {
            expression::parse(text, node.level.scope.dialect)
                .map_err(|error| entry.refusal("expression", error.message))
        };
        let syntax = parse(entry.text("expression"))?;
        if syntax.walk().any(|part| matches!(part.form, Form::Fold(..))) {
            return Err(cannot("a fold of macros").at(entry.path("expression")));
        }
        let mut uses = Vec::from_iter(syntax.walk().filter_map(|part| match &part.form {
            Form::Macro(name) => Some((part.span.clone(), self.declared.iter().position(|own| own.name == *name)?)),
            _ => None,
        }));
        uses.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
        let instances = macros::instances(entry.text("name"), &self.declared).map_err(Diagnostic::error)?;
        let written = instances.into_iter().map(|instance| {
            // The macros of one name advance together.
            let (member, mut expression) =
                (instance.members.first().map(|own| own.1), entry.text("expression").to_owned());
            for (span, at) in &uses {
                let spelling = member.and_then(|member| self.spellings[*at].get(member));
                expression.replace_range(span.clone(), &format!(" {} ", spelling.map_or("NULL", String::as_str)));
            }
            Ok(Written { name: instance.name, syntax: parse(&expression)?, expression })
        });
        written.collect()
    }
}
