//! The dialog "Paths and databases".

use std::path::PathBuf;
use std::sync::Arc;

use egui::{Align, FontId, Id, Key, Layout, RichText, ScrollArea, Sense, Ui, WidgetType, vec2};
use serde_json::Value as Json;

use super::search::{self, Found, MOST_ENTRIES, Presence};
use super::{Database, Place, Repointing};
use crate::designer::dialogs::{Answer, buttons};
use crate::designer::inspector::connections::{self, Wish};
use crate::designer::job::Job;
use crate::designer::path_question::unquoted;
use crate::designer::picker::{self, Picker, Picking, Wanted};
use crate::designer::theme::{Colors, icon};
use crate::designer::widgets::{self, cell, icon_button, named, text_field};
use crate::diagnostic::Diagnostic;
use crate::nodes::support::database::ConnectionSettings;
use crate::package::Pick;
use crate::paths;
use crate::values::format::grouped;

const FIND_ALL: &str = "Find all in a folder…";

pub struct RepointForm {
    pub repointing: Repointing,
    /// Where relative paths start.
    folder: PathBuf,
    /// A package without a file may yet be saved anywhere, so it gets whole paths.
    is_saved: bool,
    searched: String,
    search: Job<Result<Found, String>>,
    outcome: Option<Diagnostic>,
    browsing: Option<(Browsed, Picking)>,
    /// The places as they were last looked at, and what was seen.
    seen: (Vec<Place>, Vec<Presence>),
    looking: Job<Vec<Presence>>,
}

enum Browsed {
    Searched,
    Place(usize),
    /// With one of its properties.
    Database(usize, String),
}

impl RepointForm {
    /// `None` if there is nothing to ask.
    pub fn new(repointing: Repointing, folder: PathBuf, is_saved: bool) -> Option<Self> {
        let (searched, search, outcome, browsing, seen, looking) = Default::default();
        (!repointing.is_empty()).then_some(Self {
            repointing,
            folder,
            is_saved,
            searched,
            search,
            outcome,
            browsing,
            seen,
            looking,
        })
    }

    pub fn is_busy(&self) -> bool {
        self.search.is_busy() || self.looking.is_busy()
    }

    /// `later` says where it can be done if not now.
    pub fn show(&mut self, ui: &mut Ui, picker: &Arc<dyn Picker>, later: &str) -> Option<Answer> {
        self.keep_up(ui.ctx());
        ui.set_width(720.0);
        ui.heading("Paths and databases");
        widgets::hint(ui, &format!("Say where the files and databases are for you. {later}"));
        let (mut wanted, was_typing) =
            (None, ui.memory(|memory| memory.focused().is_some()) || egui::Popup::is_any_open(ui.ctx()));
        if !self.repointing.places.is_empty() {
            wanted = self.search_row(ui);
        }
        let height = (ui.ctx().content_rect().height() - 300.0).max(160.0);
        ScrollArea::vertical().min_scrolled_height(height).max_height(height).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 3.0;
            (!self.repointing.places.is_empty()).then(|| widgets::section(ui, "Files and folders"));
            for (at, place) in self.repointing.places.iter_mut().enumerate() {
                if boxed(ui, |ui| place_row(ui, at, place, self.seen.1.get(at).copied())) {
                    wanted = Some((Browsed::Place(at), place.pick.into()));
                }
            }
            (!self.repointing.databases.is_empty()).then(|| widgets::section(ui, "Databases"));
            for (at, database) in self.repointing.databases.iter_mut().enumerate() {
                if let Some(property) = boxed(ui, |ui| database_row(ui, at, database)) {
                    wanted = Some((Browsed::Database(at, property), Pick::File.into()));
                }
            }
        });
        if let Some((browsed, wanted)) = wanted {
            self.browsing = Some((browsed, picker::ask(picker, wanted, &self.folder, ui.ctx())));
        }
        // The Enter that ends one of many fields does not end the dialog.
        let ends_field = was_typing && ui.input(|input| input.key_pressed(Key::Enter));
        buttons(ui, "OK", Some("Not now"), false)
            .filter(|_| !ends_field || ui.memory(|memory| memory.focused().is_some()))
    }

    fn search_row(&mut self, ui: &mut Ui) -> Option<(Browsed, Wanted)> {
        let row = |ui: &mut Ui| {
            let field = text_field(&mut self.searched).hint_text("A folder that holds the files, at any depth");
            let field = cell(ui, ui.available_width() - 170.0, |ui| ui.add(field));
            let is_entered = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
            named(field, WidgetType::TextEdit, "Folder to search");
            ui.button(FIND_ALL).clicked() || is_entered
        };
        let is_asked = ui.horizontal(row).inner;
        // In a scope, so that the fields below keep their ids whether it is there or not.
        ui.scope(|ui| match &self.outcome {
            _ if self.search.is_busy() => widgets::hint(ui, "Searching…"),
            Some(outcome) => widgets::message(ui, outcome),
            None => widgets::hint(ui, "Files and folders are found by their names. Targets go into that folder."),
        });
        if is_asked && !self.searched.trim().is_empty() {
            self.find_all(self.folder.join(unquoted(&self.searched)), ui.ctx());
        }
        (is_asked && self.searched.trim().is_empty()).then_some((Browsed::Searched, Pick::Folder.into()))
    }

    fn find_all(&mut self, folder: PathBuf, context: &egui::Context) {
        let places = self.repointing.places.clone();
        self.search = Job::start(context, move |answer, control| answer(search::find_all(&places, &folder, control)));
    }

    fn keep_up(&mut self, context: &egui::Context) {
        let picked = self.browsing.as_mut().and_then(|(_, picking)| picking.answers().pop()).flatten();
        let base = self.is_saved.then_some(&*self.folder);
        match picked.and_then(|path| Some((self.browsing.take()?.0, path))) {
            Some((Browsed::Searched, path)) => self.find_all(path, context),
            Some((Browsed::Place(at), path)) => self.repointing.places[at].point_at(&path, base),
            Some((Browsed::Database(at, property), path)) => {
                let text = base.map_or(path.to_string_lossy().into_owned(), |base| paths::relative(&path, base, 1));
                self.repointing.databases[at].set(&property, Some(text.into()))
            }
            None => {}
        }
        if let Some(found) = self.search.answers().pop() {
            self.outcome = Some(found.map_or_else(Diagnostic::error, |found| self.take(found)));
        }
        self.looking.answers().pop().into_iter().for_each(|seen| self.seen.1 = seen);
        if self.seen.0 != self.repointing.places {
            self.seen.0.clone_from(&self.repointing.places);
            let (places, folder) = (self.seen.0.clone(), self.folder.clone());
            self.looking = Job::start(context, move |answer, _| {
                answer(places.iter().map(|place| search::presence(place, &folder)).collect())
            });
        }
    }

    /// What has been set here, and is good, stays. So several folders can be searched in turn.
    fn take(&mut self, Found { paths, is_cut_short }: Found) -> Diagnostic {
        let (all, mut filled) = (paths.len(), 0);
        for (at, (place, path)) in self.repointing.places.iter_mut().zip(paths).enumerate() {
            let is_settled = place.new != place.old && self.seen.1.get(at) != Some(&Presence::Missing);
            filled += usize::from(is_settled || path.is_some());
            path.filter(|_| !is_settled)
                .into_iter()
                .for_each(|path| place.point_at(&path, self.is_saved.then_some(&self.folder)));
        }
        match format!("Filled in: {filled} of {all}.") {
            text if is_cut_short => Diagnostic::warning(format!(
                "{text} The search ended after {} files and folders. Choose a smaller folder.",
                grouped(MOST_ENTRIES as u64)
            )),
            text => Diagnostic::note(text),
        }
    }
}

fn boxed<R>(ui: &mut Ui, add: impl FnOnce(&mut Ui) -> R) -> R {
    widgets::box_frame(ui).show(ui, |ui| cell(ui, ui.available_width() - 12.0, add)).inner
}

/// A name, and what it stood for.
fn title(ui: &mut Ui, name: &str, old: &str) {
    ui.horizontal(|ui| {
        widgets::heading(ui, name);
        let (room, response) = ui.allocate_exact_size(vec2(ui.available_width().max(0.0), 16.0), Sense::hover());
        widgets::paint_name(ui, room, Align::LEFT, old, FontId::proportional(11.5), Colors::of(ui).muted);
        named(response, WidgetType::Label, old).on_hover_text(old);
    });
}

/// Returns whether to browse for it.
fn place_row(ui: &mut Ui, at: usize, place: &mut Place, presence: Option<Presence>) -> bool {
    let colors = Colors::of(ui);
    let (glyph, words, color) = match (presence, place.pick) {
        (None, _) => ("", "", colors.muted),
        (Some(Presence::There), Pick::NewFile) => (icon::WARNING, "A run replaces it", colors.warning),
        (Some(Presence::There), _) => (icon::CHECK_CIRCLE, "Found", colors.success),
        (Some(Presence::New), _) => (icon::CHECK_CIRCLE, "A run makes it", colors.success),
        (Some(Presence::Missing), Pick::NewFile) => (icon::WARNING_CIRCLE, "No such drive", colors.error),
        (Some(Presence::Missing), _) => (icon::WARNING_CIRCLE, "Not found", colors.error),
        (Some(Presence::OnNetwork), _) => (icon::GLOBE, "On the network", colors.muted),
    };
    title(ui, &place.name, &format!("was {}", if place.old.is_empty() { "empty" } else { &place.old }));
    let row = |ui: &mut Ui| {
        let field = text_field(&mut place.new).id(Id::new(("repointed path", at)));
        let field = cell(ui, ui.available_width() - 170.0, |ui| ui.add(field));
        named(field, WidgetType::TextEdit, &format!("Path of {}", place.name));
        let browses = icon_button(ui, icon::FOLDER_OPEN, &format!("Browse for {}", place.name)).clicked();
        let state = ui.label(RichText::new(format!("{glyph} {words}")).size(12.0).color(color));
        named(state, WidgetType::Other, &format!("{}: {words}", place.name));
        browses
    };
    ui.horizontal(row).inner
}

impl Database {
    fn set(&mut self, property: &str, value: Option<Json>) {
        self.new = Some(connections::with_setting(self.new.as_ref().unwrap_or(&self.old), property, value));
    }

    fn turn_into(&mut self, kind: Option<&str>) {
        self.new = None;
        let Some(kind) = kind else { return };
        self.set("kind", Some(kind.into()));
        if kind == "sqlite" && !self.old.contains_key("path") {
            let name = self.name.replace(|sign: char| !sign.is_alphanumeric() && sign != '-', "_");
            self.set("path", Some(format!("{name}.db").into()));
        }
    }
}

/// Returns the property to browse for.
fn database_row(ui: &mut Ui, at: usize, database: &mut Database) -> Option<String> {
    let (name, mut browse) = (database.name.clone(), None);
    let old = ["dsn", "connection_string", "path", "host", "database"]
        .map(|own| database.old.get(own).and_then(Json::as_str));
    let old = old.into_iter().flatten().flat_map(|text| text.split(';'));
    let old = old.filter(|part| !part.is_empty() && !part.starts_with("Driver=")).collect::<Vec<_>>().join(", ");
    ui.horizontal(|ui| {
        cell(ui, ui.available_width() - 260.0, |ui| title(ui, &name, &old));
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let current = database.new.as_ref().and_then(|new| new.get("kind")?.as_str()).map(str::to_owned);
            for (kind, words) in [(Some("postgresql"), "PostgreSQL"), (Some("sqlite"), "SQLite file"), (None, "Keep")] {
                let is_current = current.as_deref() == kind;
                if named(ui.radio(is_current, words), WidgetType::RadioButton, &format!("{name}: {words}")).clicked()
                    && !is_current
                {
                    database.turn_into(kind);
                }
            }
        });
    });
    let stored = database.new.clone()?;
    let settings = Json::from(stored.clone());
    for wish in connections::fields(ui, Id::new(("repointed database", at)), &name, &settings, &stored, false) {
        match wish {
            Wish::Set(property, value) => database.set(&property, value),
            Wish::Browse(property, _) => browse = Some(property),
            _ => {}
        }
    }
    let gap = serde_json::from_value::<ConnectionSettings>(settings).ok().and_then(|own| own.gap());
    gap.iter().for_each(|problem| widgets::message(ui, problem));
    browse
}
