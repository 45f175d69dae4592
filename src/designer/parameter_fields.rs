//! A field for each parameter that a run can be given.

use std::path::PathBuf;
use std::sync::Arc;

use egui::{Id, Ui};

use super::picker::{self, Picker, Picking};
use super::theme::icon;
use super::widgets;
use super::widgets::parameter::{self, Asked};
use super::workspace::Workspace;
use crate::diagnostic::Diagnostic;
use crate::package::{Asking, Parameter};
use crate::paths;
use crate::values::format::counted;

/// With more parameters than this, as an imported package has, most are folded away.
const MOST_IN_VIEW: usize = 6;

pub struct ParameterFields {
    /// Each parameter with the value that a run would give it by itself as its text, and the value in its field.
    fields: Vec<(Parameter, String)>,
    /// How many of them, from the first, are in view.
    pub in_view: usize,
    folder: PathBuf,
    /// The field that a file dialog is open for.
    browsing: (usize, Picking),
    pub wants_focus: bool,
}

impl ParameterFields {
    pub fn new(workspace: &Workspace) -> Self {
        let field = |parameter: Parameter| {
            let given = workspace.values().iter().find(|(name, _)| *name == parameter.name);
            let text = given.map_or(&parameter.text, |(_, text)| text).clone();
            (parameter, text)
        };
        let mut fields: Vec<_> = workspace.plan.asked_parameters(&workspace.worker.checked).map(field).collect();
        let mut in_view = fields.len();
        if in_view > MOST_IN_VIEW {
            let is_plain = |(parameter, text): &(Parameter, String)| {
                (parameter.text == *text, parameter.asking == Asking::default())
            };
            fields.sort_by_key(is_plain);
            let given = fields.iter().filter(|own| !is_plain(own).0).count();
            in_view =
                fields.iter().filter(|own| is_plain(own) != (true, true)).count().min(MOST_IN_VIEW - 2).max(given);
        }
        Self {
            fields,
            in_view,
            folder: workspace.plan.folder.clone(),
            browsing: Default::default(),
            wants_focus: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    pub fn all_fit(&self) -> bool {
        self.fields[..self.in_view].iter().all(|(parameter, text)| parameter.kind.accepts(text))
    }

    /// Only those that were changed, so that the others follow their defaults and what runs leave in them.
    pub fn values(&self) -> Vec<(String, String)> {
        let changed = self.fields.iter().filter(|(parameter, text)| parameter.text != *text);
        changed.map(|(parameter, text)| (parameter.name.clone(), text.clone())).collect()
    }

    pub fn show(&mut self, ui: &mut Ui, picker: &Arc<dyn Picker>) {
        if let Some(file) = self.browsing.1.answers().pop().flatten() {
            self.fields[self.browsing.0].1 = paths::relative(&file, &self.folder, 1);
        }
        ui.spacing_mut().item_spacing.y = 3.0;
        for (at, (parameter, text)) in self.fields.iter_mut().enumerate().take(self.in_view) {
            let (id, is_typed) = (Id::new(("run with", at)), parameter::choices(parameter).is_empty());
            if is_typed && widgets::can_focus(ui) && std::mem::take(&mut self.wants_focus) {
                widgets::focus_text(ui.ctx(), id, 0..text.chars().count());
            }
            ui.add_space(6.0);
            widgets::heading(ui, &parameter.name);
            parameter.asking.description.iter().for_each(|text| widgets::hint(ui, text));
            match parameter::field(ui, id, &format!("Run with {}", parameter.name), parameter, text, true) {
                Some(Asked::Value(new)) => *text = new,
                Some(Asked::Browse(wanted)) => {
                    self.browsing = (at, picker::ask(picker, wanted, &self.folder, ui.ctx()))
                }
                None => {}
            }
            if !parameter.kind.accepts(text) {
                let (kind, example) = parameter.kind.name_and_example();
                let misfit = format!("Its type is {kind}, so it takes a value like {example}.");
                widgets::message(ui, &Diagnostic::error(misfit));
            }
        }
    }

    /// The button that unfolds the others, if there are any.
    pub fn offer_all(&mut self, ui: &mut Ui) {
        let text = format!("Show all {}", counted(self.fields.len() as u64, "parameter"));
        if self.in_view < self.fields.len() && widgets::link_button(ui, icon::CARET_DOWN, &text, &text).clicked() {
            self.in_view = self.fields.len();
        }
    }
}
