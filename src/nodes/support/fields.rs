//! The columns that a target writes, where they are not just those of its input.

use schemars::JsonSchema;
use serde::Deserialize;

use super::settings::ColumnName;
use crate::nodes::{Context, Stream};
use crate::values::{Calc, Schema, Type, column, physical_name};

#[derive(Deserialize, JsonSchema)]
pub struct Fields {
    /// The columns to write, in this order and under these names. With none, it writes all. The node's other settings go
    /// by the names here.
    #[serde(default)]
    #[schemars(title = "Fields to write", extend("advanced" = true))]
    fields: Vec<Written>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column"]))]
struct Written {
    /// The column. Without one, the field is empty in every row.
    column: Option<ColumnName>,
    /// Its name in the file.
    #[schemars(extend("placeholder" = "The column's name"))]
    name: Option<String>,
}

impl Fields {
    /// Makes them the node's input.
    pub fn choose(&self, context: &mut Context) {
        if self.fields.is_empty() {
            return;
        }
        let (input, mut schema, mut columns) = (context.input("input"), Schema::default(), Vec::new());
        for (at, Written { column: own, name }) in self.fields.iter().enumerate() {
            let field = own.as_ref().map(|own| context.column(&input.schema, own, &format!("fields[{at}].column")));
            let Some(name) = name.as_deref().or(own.as_deref()) else {
                context.refuse(&format!("fields[{at}]"), "A field needs a column or a name.");
                continue;
            };
            let (name, values) = match field.filter(|field| input.schema.get(&field.name).is_some()) {
                Some(field) => (schema.add_like(name, &field), column(&field.name)),
                None => (schema.add(name, Type::Empty), Calc::null(Type::Empty.polars())),
            };
            columns.push(values.alias(physical_name(&name)));
        }
        context.inputs.insert("input", vec![Stream { frame: input.frame.select(columns), schema }]);
    }
}
