//! Changes to the texts in stored settings, which leave all else as it is written.

use serde_json::Value as Json;

use super::Shape;

/// Gives the new text, or `None` to leave it.
pub type Rewrite<'a> = &'a mut dyn FnMut(&Shape, &str) -> Option<String>;

impl Shape {
    /// Offers every text in a value to `rewrite`, those in shorthand and the columns that are keys too.
    pub fn rewritten(&self, value: &Json, rewrite: Rewrite) -> Json {
        let spelt_out = self.spelt_out(value);
        let new: Json = match (self, &spelt_out) {
            (Self::Several(_), _) => self.fitting(value).rewritten(value, rewrite),
            (Self::List(inner), Json::Array(entries)) => {
                entries.iter().map(|entry| inner.rewritten(entry, rewrite)).collect()
            }
            (Self::Record { properties, .. }, Json::Object(given)) => {
                let each = given.iter().map(|(name, value)| {
                    let property = properties.iter().find(|property| property.name == *name);
                    (name, property.map_or_else(|| value.clone(), |property| property.shape.rewritten(value, rewrite)))
                });
                each.collect()
            }
            (Self::PerColumn(of, inner), Json::Object(entries)) => {
                let each = entries.iter().map(|(column, entry)| {
                    (rewrite(&Self::Column(*of), column).unwrap_or(column.clone()), inner.rewritten(entry, rewrite))
                });
                each.collect()
            }
            (_, Json::String(text)) => rewrite(self, text).unwrap_or(text.clone()).into(),
            _ => spelt_out.clone(),
        };
        if new == spelt_out { value.clone() } else { self.shortened(new) }
    }
}
