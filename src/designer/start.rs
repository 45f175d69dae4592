//! The page that the designer opens on.

use std::path::PathBuf;

use egui::{
    Align2, CentralPanel, FontId, Frame, Image, RichText, ScrollArea, Sense, Stroke, StrokeKind, Ui, WidgetType, vec2,
};

use super::ICON;
use super::clock::when;
use super::commands::Command;
use super::recovery::Unsaved;
use super::theme::{self, Colors, RADIUS, icon};
use super::widgets::{self, named, paint_badge, paint_line};
use crate::examples;
use crate::package::Document;

const WIDTH: f32 = 760.0;

pub struct StartPage {
    logo: egui::TextureHandle,
    examples: Vec<(&'static str, Document)>,
}

impl StartPage {
    pub fn new(context: &egui::Context) -> Self {
        let logo = egui::ColorImage::from(&eframe::icon_data::from_png_bytes(ICON).unwrap_or_default());
        let examples = examples::FILES
            .iter()
            .filter(|(name, _)| !name.contains('/'))
            .filter_map(|(name, bytes)| Some((*name, Document::parse(str::from_utf8(bytes).ok()?).ok()?)));
        Self { logo: context.load_texture("logo", logo, Default::default()), examples: examples.collect() }
    }

    pub fn show(&self, ui: &mut Ui, recent: &[PathBuf], unsaved: &[Unsaved], commands: &mut Vec<Command>) {
        CentralPanel::no_frame().frame(Frame::new().fill(Colors::of(ui).canvas)).show(ui, |ui| {
            let top = (ui.available_height() * 0.1).min(90.0);
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                ui.add_space(top);
                ui.horizontal_top(|ui| {
                    ui.add_space(((ui.available_width() - WIDTH) / 2.0).max(0.0));
                    widgets::cell(ui, WIDTH, |ui| self.content(ui, recent, unsaved, commands));
                });
            });
        });
    }

    fn content(&self, ui: &mut Ui, recent: &[PathBuf], unsaved: &[Unsaved], commands: &mut Vec<Command>) {
        ui.horizontal(|ui| {
            ui.add(Image::new(&self.logo).fit_to_exact_size(vec2(64.0, 64.0)));
            ui.add_space(8.0);
            ui.vertical(|ui| {
                ui.spacing_mut().item_spacing.y = 0.0;
                ui.label(RichText::new("Flumen").font(theme::bold(28.0)));
                ui.label(RichText::new("Draw a dataflow, see the rows at every wire, and run it.").size(14.0).weak());
            });
        });
        ui.add_space(18.0);
        ui.horizontal(|ui| {
            commands.extend(widgets::primary_button(ui, icon::PLUS, "New package").clicked().then_some(Command::New));
            let open = named(ui.button(format!("{}  Open…", icon::FOLDER_OPEN)), WidgetType::Button, "Open…");
            commands.extend(open.clicked().then_some(Command::Open));
            commands.extend(ui.button(Command::AskForProject.label()).clicked().then_some(Command::AskForProject));
            ui.weak("or drop a data file or an SSIS package here");
        });
        if !unsaved.is_empty() {
            ui.add_space(10.0);
            widgets::section(ui, "Not saved when Flumen last ended");
        }
        for unsaved in unsaved {
            let name = unsaved.package.as_deref().map_or("Untitled".to_owned(), crate::paths::name);
            let about = format!("Changed {}, in {}", when(unsaved.changed), unsaved.folder.display());
            let clicked = card(ui, icon::LIFEBUOY, &format!("Recover {name}"), &about);
            commands.extend(clicked.then(|| Command::Recover(unsaved.clone())));
            let discard = widgets::link_button(ui, icon::TRASH, "Discard", &format!("Discard {name}"));
            commands.extend(discard.clicked().then(|| Command::Discard(unsaved.clone())));
        }
        if !recent.is_empty() {
            ui.add_space(10.0);
            widgets::section(ui, "Recent");
        }
        for path in recent.iter().take(4) {
            let (name, folder) = (path.file_name().unwrap_or_default(), path.parent().unwrap_or(path));
            let clicked = card(ui, icon::CLOCK_COUNTER_CLOCKWISE, &name.to_string_lossy(), &folder.to_string_lossy());
            commands.extend(clicked.then(|| Command::OpenFile(path.clone())));
        }
        ui.add_space(10.0);
        widgets::section(ui, "Examples");
        let about = "Where the manual's tour starts: clean it and sum it up without a formula.";
        let clicked = card(ui, icon::FILE_CSV, "A messy CSV file", about);
        commands.extend(clicked.then_some(Command::OpenExample("data/messy-sales.csv")));
        for (file, document) in &self.examples {
            let package = document.package();
            let clicked = card(
                ui,
                icon::FLOW_ARROW,
                package.name.as_deref().unwrap_or(file),
                package.description.as_deref().unwrap_or_default(),
            );
            commands.extend(clicked.then_some(Command::OpenExample(file)));
        }
    }
}

fn card(ui: &mut Ui, glyph: &str, title: &str, text: &str) -> bool {
    let colors = Colors::of(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(WIDTH, 58.0), Sense::click());
    let outline = if response.hovered() || response.has_focus() { colors.accent } else { colors.border };
    ui.painter().rect(rect, RADIUS + 2, colors.card, Stroke::new(1.0, outline), StrokeKind::Inside);
    let (badge, words) = rect.shrink(11.0).split_left_right_at_x(rect.left() + 47.0);
    paint_badge(ui, badge, (glyph, colors.accent));
    let words = words.with_min_x(words.left() + 12.0);
    paint_line(ui, words, Align2::LEFT_TOP, title, theme::bold(13.5), colors.text);
    paint_line(ui, words, Align2::LEFT_BOTTOM, text, FontId::proportional(12.5), colors.muted);
    named(response, WidgetType::Button, title).on_hover_cursor(egui::CursorIcon::PointingHand).clicked()
}
