//! The editor of a connection, with its test and its tables.

use egui::{CollapsingHeader, Id, RichText, ScrollArea, Ui};
use serde_json::{Map, Value as Json};

use super::Target;
use super::fields::{choice, shown};
use super::form::Place;

use crate::designer::browser::Browser;
use crate::designer::password::Credential;
use crate::designer::picker::Wanted;
use crate::designer::theme::{self, icon};
use crate::designer::widgets::{self, cell, draft_field, hinted_draft_field, icon_button, labelled, link_button};
use crate::designer::workspace::Workspace;
use crate::diagnostic::Diagnostic;
use crate::engine::Plan;
use crate::engine::browse::{Listing, Subject};
use crate::nodes::support::database::ConnectionSettings;
use crate::nodes::{Property, Record, Shape, Usage};
use crate::package::Edit;
use crate::spelling::free_name;
use crate::values::Type;
use crate::values::format::counted;

const LABEL_WIDTH: f32 = 104.0;

/// What the analyst wants done about a connection.
pub enum Wish {
    /// Make it, and give it to this node, if any.
    Add(Option<String>),
    Set(String, Option<Json>),
    /// `None` removes it.
    Rename(Option<String>),
    Browse(String, Usage),
    Password,
    /// The name is that of a secret's variable.
    Secret,
    Test,
    Open(String),
    Read(String),
}

pub fn new_name(plan: &Plan) -> String {
    free_name("database", |name| plan.connections.contains_key(name))
}

/// A connection's settings with one changed. What only the old kind had goes with it, in `expressions` too.
pub fn with_setting(old: &Map<String, Json>, property: &str, value: Option<Json>) -> Map<String, Json> {
    let mut new = old.clone();
    match value {
        Some(value) => new.insert(property.to_owned(), value),
        None => new.shift_remove(property),
    };
    if property == "kind" {
        let (all, settings) = (ConnectionSettings::shape().properties(), Json::from(new.clone()));
        let counts = |name: &str| {
            all.iter()
                .find(|own| own.name == name)
                .is_none_or(|own| own.counts(Record(all, &settings), Record(all, &settings)))
        };
        if let Some(Json::Object(computed)) = new.get_mut("expressions") {
            computed.retain(|name, _| name != "kind" && counts(name));
        }
        new.retain(|name, value| counts(name) && value.as_object().is_none_or(|table| !table.is_empty()));
    }
    new
}

pub fn edits_between(name: &str, old: &Map<String, Json>, new: &Map<String, Json>) -> Vec<Edit> {
    let changed = old.keys().filter(|own| !new.contains_key(*own)).chain(new.keys());
    let set = |own: &String| Edit::SetConnection {
        name: name.to_owned(),
        property: own.clone(),
        value: new.get(own).cloned(),
    };
    changed.filter(|own| old.get(*own) != new.get(*own)).map(set).collect()
}

/// All of the package's. Returns the file to ask for.
pub(super) fn show(ui: &mut Ui, workspace: &mut Workspace) -> Option<(Target, Wanted)> {
    let (plan, mut wishes) = (workspace.plan.clone(), Vec::new());
    widgets::heading(ui, "Connections");
    widgets::hint(ui, "The databases that nodes read and write.");
    for name in plan.connections.keys() {
        wishes.extend(card(ui, &plan, &workspace.worker.browser, name).into_iter().map(|wish| (name.clone(), wish)));
    }
    if link_button(ui, icon::PLUS, "Add", "Add a connection").clicked() {
        wishes.push((new_name(&plan), Wish::Add(None)));
    }
    grant(workspace, wishes, ui.ctx())
}

/// Returns the file to ask for.
pub(super) fn grant(
    workspace: &mut Workspace,
    wishes: Vec<(String, Wish)>,
    context: &egui::Context,
) -> Option<(Target, Wanted)> {
    let mut browse = None;
    for (name, wish) in wishes {
        let set =
            |property: &str, value| Edit::SetConnection { name: name.clone(), property: property.to_owned(), value };
        match wish {
            Wish::Add(node) => {
                // What the analyst makes in a package that waits for no trust needs none.
                if !workspace.waits_for_trust() && !workspace.worker.session.trusted {
                    workspace.trust(true);
                }
                let used = node.map(|node| Edit::set(&node, "connection", Some(name.as_str().into())));
                workspace.apply(
                    &[set("path", Some(format!("{name}.db").into()))].into_iter().chain(used).collect::<Vec<_>>(),
                );
            }
            Wish::Set(property, value) => {
                let Some(old) = workspace.plan.package.connections.get(&name).map(|own| &own.properties) else {
                    continue;
                };
                workspace.apply(&edits_between(&name, old, &with_setting(old, &property, value)));
            }
            Wish::Rename(to) => drop(workspace.change(|draft| draft.rename_connection(&name, to))),
            Wish::Browse(property, usage) => browse = Some((Target::Connection(name, property), usage.into())),
            Wish::Password => workspace.asks_for = Some(Credential::Password(name)),
            Wish::Secret => workspace.asks_for = Some(Credential::Secret(name)),
            Wish::Test => {
                workspace.refresh();
                let lacks =
                    workspace.plan.connections[&name].address.lacks_password(&workspace.worker.session.passwords);
                workspace.asks_for =
                    (lacks && !workspace.waits_for_trust()).then(|| Credential::Password(name.clone()));
                workspace.browse(&name, Subject::Tables, context);
            }
            Wish::Open(table) => workspace.browse(&name, Subject::Table(table), context),
            Wish::Read(table) => drop(workspace.change(|draft| draft.add_table(&name, &table))),
        }
    }
    browse
}

pub(super) fn card(ui: &mut Ui, plan: &Plan, browser: &Browser, name: &str) -> Vec<Wish> {
    let (Some((at, _, connection)), mut wishes) = (plan.connections.get_full(name), Vec::new()) else {
        return Vec::new();
    };
    let (id, stored) = (Id::new(("connection", at)), &plan.package.connections[name].properties);
    widgets::box_frame(ui).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 3.0;
        ui.horizontal_top(|ui| {
            let renamed = cell(ui, ui.available_width() - 32.0, |ui| {
                draft_field(ui, id.with("name"), &format!("Name of {name}"), name)
            });
            wishes.extend(
                renamed.map(|new| new.trim().to_owned()).filter(|new| new != name).map(|new| Wish::Rename(Some(new))),
            );
            wishes.extend(icon_button(ui, icon::X, &format!("Remove {name}")).clicked().then_some(Wish::Rename(None)));
        });
        wishes.extend(fields(ui, id, name, &connection.settings, stored, true));
        connection.problems.iter().for_each(|problem| widgets::message(ui, problem));
        ui.horizontal_wrapped(|ui| {
            let is_sound = !connection.problems.iter().any(Diagnostic::is_error);
            let test = ui
                .add_enabled_ui(is_sound, |ui| {
                    link_button(ui, icon::PLUGS_CONNECTED, "Test and browse", &format!("Test {name}"))
                })
                .inner;
            wishes.extend(test.clicked().then_some(Wish::Test));
            if connection.address.file().is_none()
                && link_button(ui, icon::KEY, "Enter the password…", &format!("Password of {name}")).clicked()
            {
                wishes.push(Wish::Password);
            }
            wishes.extend(
                (stored.contains_key("password")
                    && link_button(ui, icon::TRASH, "Remove the stored password", "Remove the stored password")
                        .clicked())
                .then(|| Wish::Set("password".to_owned(), None)),
            );
        });
        answered(ui, plan, browser, name, Subject::Tables, |ui, listing| {
            tables(ui, plan, browser, name, listing, &mut wishes)
        });
    });
    wishes
}

/// `settings` are those that are `stored`, with any expressions computed.
pub fn fields(
    ui: &mut Ui,
    id: Id,
    name: &str,
    settings: &Json,
    stored: &Map<String, Json>,
    with_kind: bool,
) -> Vec<Wish> {
    let (all, mut wishes) = (ConnectionSettings::shape().properties(), Vec::new());
    let (record, offered) =
        (Record(all, settings), all.iter().filter(|own| !own.advanced && (with_kind || own.name != "kind")));
    for property in offered.filter(|own| own.counts(record, record) || stored.contains_key(&own.name)) {
        let is_computed = settings["expressions"].get(&property.name).is_some();
        let value = settings.get(&property.name).or(property.default.as_ref()).unwrap_or(&Json::Null);
        let widget = |ui: &mut Ui| {
            ui.add_enabled_ui(!is_computed, |ui| field(ui, id.with(&property.name), name, property, value))
        };
        let row = labelled(ui, LABEL_WIDTH, &property.title, widget);
        row.response
            .on_hover_text(widgets::plain(&property.help))
            .on_disabled_hover_text("Set by a property expression");
        wishes.extend(row.inner);
    }
    wishes
}

fn field(ui: &mut Ui, id: Id, connection: &str, property: &Property, value: &Json) -> Option<Wish> {
    let label = format!("{} of {connection}", property.title);
    let text = shown(value);
    let (place, mut browses) = (Place::of(property, &property.name, &label), None);
    let line = |ui: &mut Ui| hinted_draft_field(ui, id, &label, &text, place.hint());
    let new = match &property.shape {
        Shape::Choice(choices) => choice(ui, choices, &text, place),
        Shape::Flag => {
            let mut flag = *value == true;
            widgets::named(ui.checkbox(&mut flag, ""), egui::WidgetType::Checkbox, &label)
                .changed()
                .then_some(flag.into())
        }
        Shape::Count => {
            line(ui).map(|typed| typed.trim().parse::<u64>().map_or_else(|_| typed.trim().into(), Json::from))
        }
        Shape::Path(usage) => {
            ui.horizontal(|ui| {
                let typed = cell(ui, ui.available_width() - 32.0, line);
                browses =
                    icon_button(ui, icon::FOLDER_OPEN, &format!("Browse for {label}")).clicked().then_some(*usage);
                typed.map(Json::from)
            })
            .inner
        }
        _ => line(ui).map(|typed| typed.trim().into()),
    };
    let set = |new: Json| Wish::Set(property.name.clone(), (!property.is_default(&new)).then_some(new));
    new.map(set).or(browses.map(|usage| Wish::Browse(property.name.clone(), usage)))
}

/// Shows the answer if there is one, and else that it is awaited or why there is none.
fn answered(
    ui: &mut Ui,
    plan: &Plan,
    browser: &Browser,
    name: &str,
    subject: Subject,
    show: impl FnOnce(&mut Ui, &Listing),
) -> bool {
    let Some(entry) = browser.entry(plan, name, subject) else { return false };
    match &entry.answer {
        None => widgets::hint(ui, "Connecting…"),
        Some(Err(problem)) => widgets::message(ui, problem),
        Some(Ok(listing)) if listing.is_absent => {
            widgets::hint(ui, "There is no such file yet. A run that writes to it makes it.")
        }
        Some(Ok(listing)) => show(ui, listing),
    }
    true
}

fn tables(ui: &mut Ui, plan: &Plan, browser: &Browser, name: &str, listing: &Listing, wishes: &mut Vec<Wish>) {
    const MOST_SHOWN: usize = 200;
    ui.label(format!("{} Connected. It has {}.", icon::CHECK, counted(listing.tables.len() as u64, "table")));
    let id = Id::new(("table search", name));
    let mut search = ui.data(|data| data.get_temp::<String>(id)).unwrap_or_default();
    if listing.tables.len() > 12 {
        widgets::named(
            ui.add(widgets::text_field(&mut search).hint_text("Find a table")),
            egui::WidgetType::TextEdit,
            "Find a table",
        );
        ui.data_mut(|data| data.insert_temp(id, search.clone()));
    }
    let found = listing.tables.iter().filter(|table| table.to_lowercase().contains(&search.to_lowercase()));
    ScrollArea::vertical().id_salt(id).max_height(320.0).min_scrolled_height(320.0).auto_shrink([false, true]).show(
        ui,
        |ui| {
            for table in found.take(MOST_SHOWN) {
                CollapsingHeader::new(table).id_salt((name, table)).show(ui, |ui| {
                    let columns = |ui: &mut Ui, listing: &Listing| {
                        for column in &listing.columns {
                            ui.horizontal_wrapped(|ui| {
                                ui.label(format!(
                                    "{} {}",
                                    theme::type_icon(column.kind().unwrap_or(Type::Empty)),
                                    column.name
                                ));
                                ui.label(RichText::new(column.declared.to_lowercase()).weak());
                            });
                        }
                    };
                    if !answered(ui, plan, browser, name, Subject::Table(table.clone()), columns) {
                        wishes.push(Wish::Open(table.clone()));
                    }
                    let read = link_button(ui, icon::PLUS, "Read it", &format!("Read {table}"));
                    wishes.extend(read.clicked().then(|| Wish::Read(table.clone())));
                });
            }
        },
    );
}
