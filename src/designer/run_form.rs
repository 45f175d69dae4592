//! Asks for the parameters before a run.

use std::sync::Arc;

use egui::{ScrollArea, Ui};

use super::dialogs::{Answer, buttons};
use super::parameter_fields::ParameterFields;
use super::picker::Picker;
use super::widgets;
use super::workspace::Workspace;

pub struct RunForm {
    pub fields: ParameterFields,
}

impl RunForm {
    /// `None` if there is nothing to ask.
    pub fn new(workspace: &Workspace) -> Option<Self> {
        let mut fields = ParameterFields::new(workspace);
        fields.wants_focus = true;
        (!fields.is_empty()).then_some(Self { fields })
    }

    pub fn show(&mut self, ui: &mut Ui, picker: &Arc<dyn Picker>) -> Option<Answer> {
        ui.heading("Run with these values");
        let was_choosing = egui::Popup::is_any_open(ui.ctx());
        let height = (self.fields.in_view as f32 * 100.0).min(ui.ctx().content_rect().height() - 220.0);
        ScrollArea::vertical()
            .min_scrolled_height(height)
            .max_height(height)
            .show(ui, |ui| self.fields.show(ui, picker));
        self.fields.offer_all(ui);
        widgets::hint(ui, "The package keeps its defaults. A scheduler gives other values with `--set name=value`.");
        buttons(ui, "Start the run", None, true)
            .filter(|answer| !matches!(answer, Answer::Yes) || (self.fields.all_fit() && !was_choosing))
    }
}
