//! Asks for a connection's password or a node's secret, which is then kept in memory only.

use egui::{Id, Ui, WidgetType};

use super::dialogs::{Answer, buttons};
use super::widgets::{self, named, text_field};
use super::workspace::Workspace;
use crate::database::{Address, Place};

#[derive(Clone)]
pub enum Credential {
    /// Of this connection.
    Password(String),
    /// In place of this environment variable.
    Secret(String),
}

impl Credential {
    /// A sentence that says what is missing, and a button for it.
    pub fn request(&self) -> (String, &'static str) {
        match self {
            Self::Password(name) => (format!("The connection \"{name}\" needs a password."), "Enter the password"),
            Self::Secret(variable) => (format!("The secret {variable} is not set."), "Enter the secret"),
        }
    }
}

pub struct PasswordQuestion {
    pub credential: Credential,
    pub text: String,
    /// A run waits for it.
    pub then_runs: bool,
    /// Where it will be sent, or what it is for.
    place: String,
    wants_focus: bool,
}

impl PasswordQuestion {
    pub fn new(workspace: &Workspace, credential: Credential, then_runs: bool) -> Option<Self> {
        let place = match &credential {
            Credential::Password(connection) => destination(&workspace.connection(connection)?.address)?,
            Credential::Secret(variable) => {
                let uses = |planned: &&crate::engine::Planned| {
                    planned.step.as_ref().is_some_and(|step| step.secrets().contains(&&**variable))
                };
                let user = workspace.unfolded().nodes.values().find(uses);
                match user
                    .filter(|planned| planned.reach().is_some())
                    .and_then(|planned| Some((planned.name(), planned.step.as_ref()?)))
                {
                    Some((name, step)) => format!("For \"{name}\": {}", step.summary()),
                    None => "Tables join only if they were masked with the same secret.".to_owned(),
                }
            }
        };
        Some(Self { credential, text: String::new(), then_runs, place, wants_focus: true })
    }

    pub fn show(&mut self, ui: &mut Ui) -> Option<Answer> {
        let id = Id::new("password");
        let (heading, field) = match &self.credential {
            Credential::Password(connection) => (format!("The password of {connection}"), "Password"),
            Credential::Secret(variable) => (format!("The secret {variable}"), "Secret"),
        };
        ui.heading(heading);
        ui.label(&self.place);
        if widgets::can_focus(ui) && std::mem::take(&mut self.wants_focus) {
            // Its undo history would hold the last one.
            ui.data_mut(|data| data.remove::<egui::text_edit::TextEditState>(id));
            widgets::focus_text(ui.ctx(), id, 0..0);
        }
        named(ui.add(text_field(&mut self.text).id(id).password(true)), WidgetType::TextEdit, field);
        widgets::hint(
            ui,
            "It stays in memory until this package is closed, and is never saved. A scheduler gives it in the variable that the package names.",
        );
        buttons(ui, "OK", None, true)
    }
}

fn destination(address: &Address) -> Option<String> {
    let place = match &address.place {
        Place::Postgres(server) => format!("{} on {}", server.database, server.host),
        Place::Odbc(text) => text.trim_end_matches(';').to_owned(),
        Place::Sqlite(_) => return None,
    };
    Some(address.user.as_ref().map_or(format!("For {place}"), |user| format!("For {user} in {place}")))
}
