//! Where a row's columns and lists go in the tree that is built of it.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::KEYS;
use crate::formats::tree::{Fields, Path, TEXT, Tree};
use crate::nodes::Context;
use crate::nodes::support::settings::ColumnName;
use crate::values::format::quoted;
use crate::values::nested::{MOST_LEVELS, Nesting};
use crate::values::{Fault, Field, Schema, Type};

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column"]))]
pub struct Placed {
    /// The column that has the value.
    column: ColumnName,
    /// Where it goes, such as `address.city`, `@id` for an attribute, or `$` for a list of plain values. If this is
    /// not set, it is the column's name.
    #[schemars(title = "Goes to", extend("placeholder" = "As the column"))]
    path: Option<String>,
}

impl Placed {
    /// Whether the column's name ends up in what is built of these fields.
    pub fn shows_name(fields: &[Self], column: &str) -> bool {
        fields.is_empty() || fields.iter().any(|field| &*field.column == column && field.path.is_none())
    }
}

#[derive(Clone)]
pub enum Source {
    /// With its place among the input's columns.
    Column(Field, usize),
    List(usize),
}

/// One place in the tree.
#[derive(Default)]
pub struct Slot {
    pub source: Option<Source>,
    pub parts: IndexMap<String, Slot>,
}

impl Slot {
    /// With no `fields`, it has all columns but the generated keys and those that are `spare`.
    pub fn new(context: &mut Context, schema: &Schema, fields: &[Placed], spare: &[Field], property: &str) -> Self {
        let source = |field: Field| Source::Column(field.clone(), schema.position(&field.name).unwrap_or(0));
        let mut slot = Self::default();
        let is_wanted = |field: &&Field| fields.is_empty() && !KEYS.contains(&&*field.name) && !spare.contains(*field);
        for field in schema.fields().filter(is_wanted) {
            slot.put(context, Path::names_in(&field.name), source(field.clone()), property);
        }
        for (at, Placed { column, path }) in fields.iter().enumerate() {
            let field = context.column(schema, column, &format!("{property}[{at}].column"));
            let property = format!("{property}[{at}].path");
            let names =
                path.as_ref().map_or_else(|| Path::names_in(column), |path| Self::names(context, path, &property));
            slot.put(context, names, source(field), &property);
        }
        slot
    }

    pub fn names(context: &mut Context, text: &str, property: &str) -> Vec<String> {
        let path = super::path(context, text, property);
        let names = path.names().unwrap_or_else(|| {
            context.refuse(property, "This takes only names with dots between them, such as address.city.");
            vec![text]
        });
        names.into_iter().map(str::to_owned).collect()
    }

    pub fn put(&mut self, context: &mut Context, names: Vec<String>, source: Source, property: &str) {
        if names.len() >= MOST_LEVELS {
            return context
                .refuse(property, format!("This is more than {MOST_LEVELS} levels deep, which is the limit."));
        }
        let path = Path::of_names(names.clone()).to_string();
        let (mut slot, mut is_in_list) = (self, false);
        for name in names {
            is_in_list |= matches!(slot.source, Some(Source::List(_)));
            slot = slot.parts.entry(name).or_default();
        }
        let covers_others = matches!(source, Source::List(_)) && !slot.parts.is_empty();
        if slot.source.replace(source).is_some() || is_in_list || covers_others {
            context.refuse(property, format!("Something else goes to {} already. Choose another path.", quoted(&path)));
        }
    }

    /// A place that has a value and parts too has that value as its text.
    fn each<T>(&self, own: impl FnOnce(&Source) -> T, part: impl Fn(&Self) -> T) -> impl Iterator<Item = (String, T)> {
        let own = self.source.as_ref().map(|source| (TEXT.to_owned(), own(source)));
        self.parts.iter().map(move |(name, slot)| (name.clone(), part(slot))).chain(own)
    }

    pub fn tree(&self, value: &dyn Fn(&Source) -> Result<Tree, Fault>, keeps_nulls: bool) -> Result<Tree, Fault> {
        if let Some(source) = self.source.as_ref().filter(|_| self.parts.is_empty()) {
            return value(source);
        }
        let mut fields = Fields::default();
        for (name, tree) in self.each(value, |slot| slot.tree(value, keeps_nulls)) {
            let (tree, is_group) = (tree?, self.parts.get(&name).is_some_and(|slot| !slot.parts.is_empty()));
            let is_blank = tree == Tree::Null || is_group && tree.fields().is_some_and(Fields::is_empty);
            fields.extend((keeps_nulls || !is_blank).then_some((name, tree)));
        }
        Ok(Tree::Record(fields))
    }

    pub fn kind(&self, kind_of: &dyn Fn(&Source) -> Type) -> Type {
        match self.source.as_ref().filter(|_| self.parts.is_empty()) {
            Some(source) => kind_of(source),
            None => Nesting::Struct(self.each(kind_of, |slot| slot.kind(kind_of)).collect()).kind(),
        }
    }
}
