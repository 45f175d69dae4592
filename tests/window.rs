//! The designer without a window, and a pointer and keyboard to drive it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::accesskit::Role;
use egui::{Event, Key, Modifiers, PointerButton, Pos2, vec2};
use egui_kittest::Harness;
use egui_kittest::kittest::{NodeT, Queryable};
use flumen::designer::{Designer, Host, Picker, Wanted};
use flumen::package::Package;

use crate::support::*;

/// Keeps the folder as long as the window: were the package deleted, a banner would move the canvas under the pointer.
struct Always(Folder);

impl Picker for Always {
    fn pick(&self, _: Wanted, _: &Path) -> Option<PathBuf> {
        Some(self.0.path("in.csv"))
    }
}

#[derive(Debug)]
struct Dropped(PathBuf);

impl egui::DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        std::fs::read(&self.0).map_err(|error| error.to_string())
    }
}

pub fn dropped(file: PathBuf) -> Arc<dyn egui::DroppedFile + Send + Sync> {
    Arc::new(Dropped(file))
}

pub struct Window(pub Harness<'static, Designer>);

impl Window {
    /// Its file dialogs always choose `in.csv`.
    pub fn open(folder: &Folder, file: Option<&str>) -> Self {
        let host =
            Host { program: PROGRAM.into(), home: folder.path("home"), picker: Arc::new(Always(folder.clone())) };
        let file = file.map(|file| folder.path(file));
        let harness = Harness::builder()
            .with_size(vec2(1600.0, 1400.0))
            .build_eframe(|creation| Designer::new(creation, host, file));
        let mut window = Self(harness);
        window.settle();
        window
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, done: impl Fn(&Self) -> bool) {
        let started = Instant::now();
        while !done(self) {
            assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
            std::thread::sleep(Duration::from_millis(10));
            self.0.step();
        }
    }

    pub fn settle(&mut self) {
        self.0.run_steps(2);
        // One answer can lead to the next question.
        loop {
            self.wait_until("the engine", |window| !window.0.state().is_busy());
            self.0.run_steps(3);
            if !self.0.state().is_busy() {
                return;
            }
        }
    }

    pub fn shows(&self, label: &str) -> bool {
        self.0.query_all_by_label(label).next().is_some()
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.0.query_all_by_label_contains(text).next().is_some()
    }

    #[track_caller]
    pub fn centre(&self, label: &str) -> Pos2 {
        self.rect(label).center()
    }

    /// That of the widget of this name that was drawn last, and so lies on top.
    #[track_caller]
    pub fn rect(&self, label: &str) -> egui::Rect {
        let widget = self.0.query_all_by_label(label).rfind(|node| node.accesskit_node().role() != Role::Label);
        widget.unwrap_or_else(|| panic!("no {label:?} among {:?}", self.labels())).rect()
    }

    pub fn labels(&self) -> Vec<String> {
        let all = self.0.query_all_by(|_| true).map(|node| node.accesskit_node());
        all.filter_map(|node| node.label().or(node.value())).filter(|label| !label.starts_with("Add ")).collect()
    }

    #[track_caller]
    pub fn expect(&self, labels: &[&str]) {
        labels.iter().for_each(|label| assert!(self.shows(label), "no {label:?} among {:?}", self.labels()));
    }

    pub fn press(&mut self, pos: Pos2, pressed: bool) {
        self.0.hover_at(pos);
        self.0.run_steps(2);
        self.0.event(Event::PointerButton { pos, button: PointerButton::Primary, pressed, modifiers: Modifiers::NONE });
        self.0.step();
    }

    pub fn drag(&mut self, from: Pos2, to: Pos2) {
        self.press(from, true);
        self.press(to, false);
        self.settle();
    }

    pub fn click_at(&mut self, pos: Pos2) {
        self.click_with(pos, PointerButton::Primary);
    }

    /// The middle of the first cell of the grid with this text.
    #[track_caller]
    pub fn cell(&self, text: &str) -> Pos2 {
        let cell = self.0.query_all_by_label(text).find(|node| node.rect().height() == 23.0);
        cell.unwrap_or_else(|| panic!("no cell {text:?} among {:?}", self.labels())).rect().center()
    }

    pub fn click_with(&mut self, pos: Pos2, button: PointerButton) {
        self.0.hover_at(pos);
        self.0.run_steps(2);
        for pressed in [true, false] {
            self.0.event(Event::PointerButton { pos, button, pressed, modifiers: Modifiers::NONE });
        }
        self.settle();
    }

    #[track_caller]
    pub fn click(&mut self, label: &str) {
        self.click_at(self.centre(label));
    }

    pub fn key(&mut self, modifiers: Modifiers, key: Key) {
        self.0.key_press_modifiers(modifiers, key);
        self.settle();
    }

    pub fn write(&mut self, text: &str) {
        self.0.event(Event::Text(text.to_owned()));
        self.settle();
    }

    #[track_caller]
    pub fn fill(&mut self, label: &str, text: &str) {
        self.click(label);
        self.key(Modifiers::COMMAND, Key::A);
        self.write(text);
    }

    #[track_caller]
    pub fn choose(&mut self, label: &str, search: &str) {
        self.click(label);
        self.write(search);
        self.key(Modifiers::NONE, Key::Enter);
    }

    /// Fills a field that counts once it is left.
    #[track_caller]
    pub fn enter(&mut self, label: &str, text: &str) {
        self.fill(label, text);
        self.key(Modifiers::NONE, Key::Enter);
    }

    /// Types into the search that is open, or that typing opens, and takes the first offer.
    pub fn pick(&mut self, search: &str) {
        self.write(search);
        self.key(Modifiers::NONE, Key::Enter);
    }

    pub fn command(&mut self, name: &str) {
        self.key(Modifiers::NONE, Key::F1);
        self.pick(name);
    }

    /// Takes one of the steps that a header offers, by the keyboard.
    #[track_caller]
    pub fn step(&mut self, column: &str, search: &str) {
        self.click(&format!("Column {column}"));
        self.key(Modifiers::NONE, Key::Enter);
        self.pick(search);
    }

    pub fn rename_column(&mut self, from: &str, to: &str) {
        self.step(from, "rename");
        self.pick(to);
    }

    pub fn event(&mut self, event: Event) {
        self.0.event(event);
        self.settle();
    }

    /// What the event puts on the clipboard.
    pub fn copied_by(&mut self, event: Event) -> String {
        self.0.event(event);
        let started = Instant::now();
        loop {
            self.0.step();
            let commands = &self.0.output().platform_output.commands;
            if let Some(egui::OutputCommand::CopyText(text)) = commands.first().cloned() {
                self.settle();
                return text;
            }
            assert!(started.elapsed() < Duration::from_secs(60), "nothing was copied");
        }
    }

    pub fn drop_files(&mut self, files: &[PathBuf]) {
        files.iter().for_each(|file| self.0.input_mut().dropped_files.push(dropped(file.clone())));
        self.settle();
    }

    pub fn package(&self) -> Arc<Package> {
        self.0.state().document().unwrap().package().clone()
    }

    /// One property of a node, as JSON.
    #[track_caller]
    pub fn setting(&self, node: &str, property: &str) -> String {
        let package = self.package();
        let node = package.nodes.get(node).unwrap_or_else(|| panic!("no {node} in {}", self.text()));
        node.properties.get(property).map(ToString::to_string).unwrap_or_default().replace('"', "'")
    }

    /// Opens the folder's package, and selects a node.
    pub fn at(folder: &Folder, node: &str) -> Self {
        let mut window = Self::open(folder, Some(PACKAGE));
        window.click(&format!("Node {node}"));
        window
    }

    pub fn save(&mut self) {
        self.key(Modifiers::COMMAND, Key::S);
    }

    pub fn save_as(&mut self, path: &Path) {
        self.key(Modifiers::COMMAND | Modifiers::SHIFT, Key::S);
        self.fill("Path of the package", path.to_str().unwrap());
        self.key(Modifiers::NONE, Key::Enter);
    }

    pub fn text(&self) -> String {
        self.0.state().document().unwrap().text().to_owned()
    }
}
