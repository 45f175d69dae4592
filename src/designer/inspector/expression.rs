//! Gives the Expression Builder what it needs to know of a node.

use egui::{Id, Ui};

use super::form::{Form, Place};
use crate::designer::builder::Builder;
use crate::expression::assist::Names;
use crate::expression::functions::Sight;
use crate::nodes::ColumnsOf;
use crate::values::Schema;

impl Form<'_> {
    /// Returns whether the text changed.
    pub fn expression(&mut self, ui: &mut Ui, text: &mut String, place: Place, of: ColumnsOf) -> bool {
        let is_subject = self
            .trials
            .subject
            .as_ref()
            .is_some_and(|subject| subject.node == self.planned.name() && subject.property == place.path);
        let (findings, nothing) = (self.trials.findings().filter(|_| is_subject), Schema::default());
        // Until the node has been tried, its input's columns are all that is known.
        let input = self.columns(of).unwrap_or(&nothing);
        let names = Names {
            scope: &self.plan.scope,
            schema: findings.map_or(input, |findings| &findings.schema),
            macros: findings.map_or(&[], |findings| &findings.macros),
            sight: findings.map_or(Sight::OneRow, |findings| findings.sight),
            lookups: &self.worker.checked.lookups,
        };
        let record = place
            .path
            .rsplit_once('.')
            .map(|(record, _)| format!("/{}/name", record.replace(['[', '.'], "/").replace(']', "")));
        let own_name = record
            .and_then(|pointer| self.planned.settings.pointer(&pointer)?.as_str())
            .filter(|name| !name.is_empty());
        let builder = Builder {
            id: Id::new((self.planned.name(), place.path)),
            name: place.name,
            title: own_name.unwrap_or(place.name),
            hint: place.placeholder.unwrap_or("An expression"),
            names,
            problems: self.problems_in(place.path).collect(),
            is_subject,
            findings,
            is_stale: self.trials.is_busy(),
        };
        let shown = builder.show(ui, text);
        self.shows_subject |= is_subject;
        self.typed_in = self.typed_in.or(shown.typed_in);
        if shown.is_worked_in && !is_subject {
            self.worked_in = Some(place.path.to_owned());
            ui.ctx().request_repaint();
        }
        shown.changed
    }
}
