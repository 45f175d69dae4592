//! Columns that a node names but no longer gets, and what could take their place.

use egui::Ui;

use super::form::Form;
use crate::designer::theme::icon;
use crate::designer::widgets::{self, choose, link_button};
use crate::engine::renames::columns_named;
use crate::nodes::{ColumnsOf, MAIN};
use crate::package::Port;
use crate::spelling::closest;
use crate::values::format::one_line;

pub struct Missing {
    /// Where it should have come from.
    port: Port,
    of: ColumnsOf,
    name: String,
    likely: Option<String>,
}

impl Form<'_> {
    pub fn missing_columns(&self) -> Vec<Missing> {
        let has_errors = self.problems.iter().any(|problem| problem.is_error());
        let named = if has_errors { columns_named(self.plan, &self.planned.node) } else { Vec::new() };
        let mut missing = Vec::<Missing>::new();
        for (of, name) in &named {
            let is_flagged = self.problems.iter().any(|problem| problem.missing_column() == Some(name));
            let Some(columns) = self.columns(*of).filter(|columns| is_flagged && columns.get(name).is_none()) else {
                continue;
            };
            let input = self.planned.inputs.get(usize::from(*of == ColumnsOf::SecondInput));
            let wire = self.planned.wires.iter().find(|wire| Some(wire.input) == input.map(|input| input.name));
            let port = wire.map_or(Port::new(self.planned.name(), MAIN), |wire| wire.from.clone());
            // The column that stands where this one stood is the likeliest, and then one that is spelt alike.
            let unused =
                columns.names().filter(|other| named.iter().all(|(_, name)| name != other) && is_alike(name, other));
            let likely = self.worker.successor(&port, name).or_else(|| closest(name, unused)).map(str::to_owned);
            if missing.iter().all(|known| (&known.port, &known.name) != (&port, name)) {
                missing.push(Missing { port, of: *of, name: name.clone(), likely });
            }
        }
        missing
    }
}

/// Returns the port, the missing column, and the one that was chosen for it.
pub fn show(ui: &mut Ui, missing: &[Missing], form: &Form) -> Option<(Port, String, String)> {
    let mut remap = None;
    ui.set_width(ui.available_width());
    for Missing { port, of, name, likely } in missing.iter().take(3) {
        widgets::heading(ui, &format!("{} {} no longer comes here", icon::LINK_BREAK, one_line(name, 30)));
        ui.horizontal_wrapped(|ui| {
            let likely = likely
                .clone()
                .filter(|likely| widgets::primary_button(ui, "", &format!("Use {}", one_line(likely, 24))).clicked());
            let opener = link_button(ui, "", "Choose a column…", &format!("Choose a column for {name}"));
            let chosen = likely.or(choose(&opener, false, || form.column_offers(*of, &[])));
            remap = remap.take().or(chosen.map(|new| (port.clone(), name.clone(), new)));
        });
    }
    if !missing.is_empty() {
        widgets::hint(ui, "Your choice counts for every node that misses it.");
    }
    remap
}

/// One click takes the offer, so it must be surer than a "Did you mean…?".
fn is_alike(a: &str, b: &str) -> bool {
    let (a, b) = (a.to_lowercase(), b.to_lowercase());
    a.starts_with(&b) || b.starts_with(&a) || strsim::normalized_damerau_levenshtein(&a, &b) >= 0.75
}
