//! A node's inputs, so that wiring needs no mouse.

use std::collections::HashSet;

use egui::Ui;

use super::form::Form;
use crate::designer::gestures;
use crate::designer::theme::icon;
use crate::designer::widgets::{self, Offer, cell, choose, drop_down, icon_button, link_button};
use crate::engine::Planned;
use crate::nodes::ColumnsOf;
use crate::package::{Edit, Port};
use crate::values::format::one_line;

impl Form<'_> {
    /// The nodes that this one may depend on without making a circle.
    pub(super) fn possible_sources(&self) -> impl Iterator<Item = &Planned> {
        let (name, later) = (self.planned.name(), self.plan.after(self.planned.name()));
        self.plan.nodes.values().filter(move |other| other.name() != name && !later.contains(other.name()))
    }

    pub fn inputs(&mut self, ui: &mut Ui) {
        for input in &self.planned.inputs {
            let title = match input.label() {
                own if own == input.name => own[..1].to_uppercase() + &own[1..],
                users => format!("Rows for {users}"),
            };
            ui.scope(|ui| {
                ui.spacing_mut().item_spacing.y = 3.0;
                self.title(ui, &title, input.help);
                let opener = match input.many {
                    true => self.removable_names(ui, input.name, &title),
                    false => {
                        drop_down(ui, &title, self.planned.node.names_in(input.name).first().copied(), "Not wired")
                    }
                };
                let offers = || {
                    let ports = self.possible_sources().flat_map(|other| {
                        let outputs = other.outputs.iter().filter(|output| output.needs.is_none());
                        outputs.map(|output| {
                            Offer::new(Port::new(other.name(), &output.name).to_string(), &other.node.kind)
                        })
                    });
                    ports.collect()
                };
                match choose(&opener, false, offers)
                    .map(|port| gestures::connect(self.plan, &Port::parse(&port), self.planned, *input))
                {
                    Some(Ok(edit)) => self.edits.push(edit),
                    Some(Err(refusal)) => self.refusal = Some(refusal),
                    None => {}
                }
                self.problems_in(input.name).for_each(|problem| widgets::message(ui, problem));
            });
        }
    }

    /// The columns of the result that one of several inputs does not have, in words.
    fn lacking(&self, input: &str) -> Option<String> {
        let all = self.columns(ColumnsOf::Output).filter(|_| self.planned.node.kind != "sql_query")?;
        let own = self.worker.columns(&Port::parse(input))?;
        let own: HashSet<&str> =
            own.names().map(|name| self.planned.settings["rename"][name].as_str().unwrap_or(name)).collect();
        let lacking: Vec<&str> = all.names().filter(|name| !own.contains(name)).take(20).collect();
        (!lacking.is_empty()).then(|| format!("Has no {}", one_line(&lacking.join(", "), 120)))
    }

    /// Lists the names in a property, and returns the button that adds one.
    fn removable_names(&mut self, ui: &mut Ui, property: &str, title: &str) -> egui::Response {
        let names = self.planned.node.names_in(property);
        for (at, name) in names.iter().copied().enumerate() {
            ui.horizontal_top(|ui| {
                cell(ui, ui.available_width() - 62.0, |ui| {
                    ui.add_space(4.0);
                    ui.add(egui::Label::new(name).truncate());
                    self.lacking(name)
                        .filter(|_| property == "inputs")
                        .into_iter()
                        .for_each(|text| widgets::hint(ui, &text));
                });
                if ui
                    .add_enabled_ui(at > 0, |ui| icon_button(ui, icon::ARROW_UP, &format!("Move up {name}")))
                    .inner
                    .clicked()
                {
                    let mut names = names.clone();
                    names.swap(at - 1, at);
                    self.set(property, Some(names.into()));
                }
                if icon_button(ui, icon::X, &format!("Remove {name} from {title}")).clicked() {
                    self.edits.extend(Edit::rewire(&self.planned.node, property, |port| {
                        (port.to_string() != name).then_some(port)
                    }));
                }
            });
        }
        link_button(ui, icon::PLUS, "Add", &format!("Add to {title}"))
    }
}
