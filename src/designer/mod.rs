//! The window. It changes a package only through edits, and asks the engine for everything else.

mod actions;
mod app;
mod banners;
mod bidi;
mod board;
mod browser;
mod builder;
mod canvas;
mod clock;
mod commands;
mod dialogs;
mod direction;
mod editor;
mod exports;
mod files;
mod finder;
mod fonts;
mod gestures;
mod inspector;
mod job;
mod levels;
mod menu;
mod palette;
mod parameter_fields;
mod password;
mod path_question;
mod pause;
mod picker;
mod project;
mod recovery;
mod repointing;
mod results;
mod rules;
mod run_form;
mod runner;
pub mod schedule;
mod selection;
mod settling;
mod start;
mod testing;
mod theme;
mod to_do;
mod tracing;
mod trials;
mod waiting;
mod watcher;
mod widgets;
mod worker;
mod workspace;

use std::path::PathBuf;
use std::sync::Arc;

pub use app::{Designer, Host};
pub use picker::{Picker, Wanted};

const APP_ID: &str = "flumen";
const ICON: &[u8] = include_bytes!("../../assets/icon.png");

/// Shows the designer until it is closed.
pub fn open(file: Option<PathBuf>) -> Result<(), String> {
    let cannot = |why: String| {
        format!("The designer cannot open a window: {why}. To run a package without one, use: flumen run PACKAGE")
    };
    let host = Host {
        program: std::env::current_exe().map_err(|error| cannot(error.to_string()))?,
        home: crate::paths::home().unwrap_or_else(|| std::env::temp_dir().join(APP_ID)),
        picker: Arc::new(picker::SystemPicker),
    };
    let icon = eframe::icon_data::from_png_bytes(ICON).unwrap_or_default();
    let viewport = egui::ViewportBuilder::default().with_app_id(APP_ID).with_icon(icon);
    let options = eframe::NativeOptions {
        viewport: viewport.with_inner_size([1440.0, 900.0]).with_min_inner_size([900.0, 560.0]),
        persistence_path: Some(host.home.join("app.ron")),
        ..Default::default()
    };
    let create: eframe::AppCreator = Box::new(|context| Ok(Box::new(Designer::new(context, host, file))));
    eframe::run_native("Flumen", options, create).map_err(|error| match error {
        eframe::Error::WinitEventLoop(_) => cannot("there is no display, or its libraries are missing".to_owned()),
        other => cannot(other.to_string()),
    })
}
