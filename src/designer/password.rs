//! Asks for a connection's password, which is then kept in memory only.

use egui::{Id, Ui, WidgetType};

use super::dialogs::{Answer, buttons};
use super::widgets::{self, named, text_field};
use crate::database::Place;
use crate::engine::Plan;

pub struct PasswordQuestion {
    pub connection: String,
    pub text: String,
    /// A run waits for it.
    pub then_runs: bool,
    /// Where it will be sent.
    place: String,
    wants_focus: bool,
}

impl PasswordQuestion {
    pub fn new(plan: &Plan, connection: &str, then_runs: bool) -> Option<Self> {
        let address = &plan.connections.get(connection)?.address;
        let place = match &address.place {
            Place::Postgres(server) => format!("{} on {}", server.database, server.host),
            Place::Odbc(text) => text.trim_end_matches(';').to_owned(),
            Place::Sqlite(_) => return None,
        };
        let place = address.user.as_ref().map_or(format!("For {place}"), |user| format!("For {user} in {place}"));
        Some(Self { connection: connection.to_owned(), text: String::new(), then_runs, place, wants_focus: true })
    }

    pub fn show(&mut self, ui: &mut Ui) -> Option<Answer> {
        let id = Id::new("password");
        ui.heading(format!("The password of {}", self.connection));
        ui.label(&self.place);
        if widgets::can_focus(ui) && std::mem::take(&mut self.wants_focus) {
            // Its undo history would hold the last one.
            ui.data_mut(|data| data.remove::<egui::text_edit::TextEditState>(id));
            widgets::focus_text(ui.ctx(), id, 0..0);
        }
        named(ui.add(text_field(&mut self.text).id(id).password(true)), WidgetType::TextEdit, "Password");
        widgets::hint(
            ui,
            "It stays in memory until this package is closed, and is never saved. A scheduler gives it in the variable that `password_env` names.",
        );
        buttons(ui, "OK", None, true)
    }
}
