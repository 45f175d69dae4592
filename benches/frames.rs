//! What one frame of the designer costs as the package and the grid grow: `cargo bench --bench frames`.
//!
//! A frame is all that the processor does for it, the widgets and their triangles, in a window of 1440 by 900.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use eframe::App;
use egui::{Event, Key, Modifiers, MouseWheelUnit, Pos2, RawInput, Rect, TouchPhase, pos2, vec2};
use flumen::designer::{Designer, Host, Picker, Wanted};

const FRAMES: usize = 1000;
const ON_CANVAS: Pos2 = pos2(220.0, 80.0);
const ON_GRID: Pos2 = pos2(900.0, 750.0);

struct NoPicker;

impl Picker for NoPicker {
    fn pick(&self, _: Wanted, _: &Path) -> Option<PathBuf> {
        None
    }
}

struct Window {
    context: egui::Context,
    designer: Designer,
    frames: usize,
    _folder: tempfile::TempDir,
}

impl Window {
    fn open(package: &str) -> Result<Self, Box<dyn Error>> {
        let (folder, context) = (tempfile::tempdir()?, egui::Context::default());
        let file = folder.path().join("bench.flumen");
        std::fs::write(&file, format!("format = 1\n{package}"))?;
        let host = Host {
            program: env!("CARGO_BIN_EXE_flumen").into(),
            home: folder.path().into(),
            picker: Arc::new(NoPicker),
        };
        let designer = Designer::new(&eframe::CreationContext::_new_kittest(context.clone()), host, Some(file));
        let mut window = Self { context, designer, frames: 0, _folder: folder };
        window.settle();
        Ok(window)
    }

    /// Returns what it took, and the texts that it drew.
    fn frame(&mut self, events: Vec<Event>) -> (Duration, Vec<Arc<egui::Galley>>) {
        self.frames += 1;
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, vec2(1440.0, 900.0)));
        let input = RawInput { screen_rect, time: Some(self.frames as f64 / 60.0), events, ..RawInput::default() };
        let started = Instant::now();
        let mut output = self.context.run_ui(input, |ui| self.designer.ui(ui, &mut eframe::Frame::_new_kittest()));
        let texts = output
            .shapes
            .iter()
            .filter_map(
                |shape| if let egui::Shape::Text(text) = &shape.shape { Some(text.galley.clone()) } else { None },
            )
            .collect();
        std::hint::black_box(self.context.tessellate(output.shapes, output.pixels_per_point));
        output.textures_delta.clear();
        (started.elapsed(), texts)
    }

    fn settle(&mut self) {
        let mut quiet = 0;
        while quiet < 5 {
            self.frame(Vec::new());
            quiet = if self.designer.is_busy() { 0 } else { quiet + 1 };
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    fn key(&mut self, modifiers: Modifiers, key: Key) {
        self.frame(
            [true, false]
                .map(|pressed| Event::Key { key, physical_key: None, pressed, repeat: false, modifiers })
                .into(),
        );
        self.settle();
    }

    fn go_to(&mut self, node: &str) {
        self.key(Modifiers::COMMAND, Key::F);
        self.frame(vec![Event::Text(node.to_owned())]);
        self.key(Modifiers::NONE, Key::Enter);
    }

    fn assert_shows(&mut self, text: &str) {
        assert!(self.frame(Vec::new()).1.iter().any(|drawn| drawn.text().contains(text)), "{text} is not drawn");
    }

    /// One frame in which the pointer scrolls, and after a while the other way.
    fn scroll(&mut self, at: Pos2, by: f32) -> Duration {
        let delta = vec2(0.0, if self.frames % 40 < 20 { by } else { -by });
        let wheel = Event::MouseWheel {
            unit: MouseWheelUnit::Point,
            delta,
            phase: TouchPhase::Move,
            modifiers: Modifiers::NONE,
        };
        self.frame(vec![Event::PointerMoved(at), wheel]).0
    }
}

/// Prints the median frame of each window. They take turns, so that other load on the machine meets both.
fn compare(what: &str, mut windows: [Window; 2], at: Pos2, by: f32) {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..FRAMES {
        windows.iter_mut().zip(&mut times).for_each(|(window, times)| times.push(window.scroll(at, by)));
    }
    let [small, large] = times.map(|mut times| {
        times.sort();
        times[FRAMES / 2].as_secs_f64() * 1000.0
    });
    println!("{what}: {small:.3} ms and {large:.3} ms, {:.2} times", large / small);
}

/// Chains that start with a table and go on with filters and formulas, each chain on a line of its own.
fn chains(count: usize, length: usize) -> String {
    let (mut nodes, mut layout) = (String::new(), String::from("[layout]\n"));
    for (chain, at) in (0..count).flat_map(|chain| (0..length).map(move |at| (chain, at))) {
        let input = format!("input = 'n{chain}_{}'", at.max(1) - 1);
        let settings = match at {
            0 => "kind = 'table'\ndata = \"n\\n1\\n2\\n\"".to_owned(),
            _ if at % 2 == 1 => format!("kind = 'filter'\n{input}\ncondition = 'n > -{at}'"),
            _ => format!("kind = 'derived_column'\n{input}\ncolumns = [{{ name = 'n', expression = 'n + 1' }}]"),
        };
        nodes += &format!("[nodes.n{chain}_{at}]\n{settings}\n");
        layout += &format!("n{chain}_{at} = [{}, {}]\n", at * 240, chain * 120 + at % 3 * 10);
    }
    nodes + &*layout
}

/// The package with a node selected, zoomed out as far as it goes and then in by `steps`.
fn canvas(count: usize, length: usize, steps: usize) -> Result<Window, Box<dyn Error>> {
    let (mut window, middle) = (Window::open(&chains(count, length))?, format!("n{}_{}", count / 2, length / 2));
    (0..16).for_each(|_| window.key(Modifiers::COMMAND, Key::PageDown));
    (0..steps).for_each(|_| window.key(Modifiers::COMMAND, Key::PageUp));
    window.go_to(&middle);
    window.assert_shows("2 rows");
    Ok(window)
}

/// The end of a table of four columns.
fn grid(rows: u64) -> Result<Window, Box<dyn Error>> {
    let first = 100_000_001;
    let mut window = Window::open(&format!(
        "[nodes.n]\nkind = 'number_range'\nname = 'n'\nfrom = {first}\nto = {}\n[nodes.wide]\nkind = 'derived_column'\ninput = 'n'\n\
         columns = [{{ name = 'text', expression = 'CONCAT(\"item \", n % 997)' }}, {{ name = 'price', expression = 'n % 5000 * 0.25' }}, \
         {{ name = 'day', expression = 'DATEADD(\"day\", n % 900, DATE(2024, 1, 1))' }}]\n",
        first + rows - 1
    ))?;
    window.go_to("wide");
    window.key(Modifiers::COMMAND | Modifiers::SHIFT, Key::R);
    window.key(Modifiers::NONE, Key::F6);
    window.key(Modifiers::NONE, Key::End);
    window.assert_shows(&(first + rows - 1).to_string());
    Ok(window)
}

fn main() -> Result<(), Box<dyn Error>> {
    for steps in [11, 9, 8, 6, 4, 2] {
        let what = format!("20 and 500 nodes at {:.0}% zoom", 8.0 * 1.25_f32.powi(steps as i32));
        compare(&what, [canvas(4, 5, steps)?, canvas(25, 20, steps)?], ON_CANVAS, 2.0);
    }
    compare("1,000 and 10,000,000 rows", [grid(1_000)?, grid(10_000_000)?], ON_GRID, 40.0);
    Ok(())
}
