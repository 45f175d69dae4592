//! No work is lost, and nothing happens unasked.

use egui::{Event, Key, Modifiers, vec2};
use proptest::prelude::*;

use crate::support::*;
use crate::window::Window;

const NONE: Modifiers = Modifiers::NONE;
const CTRL: Modifiers = Modifiers::COMMAND;

fn small() -> Folder {
    Folder::with(&[
        "# Kept by hand\n".to_owned(),
        table("rows", "n,city\n1,Oslo"),
        node("large", "filter", "input   = 'rows' # as typed; condition = 'n > 0'"),
        node("out", "write_csv", "input = 'large'; path = 'out.csv'"),
    ])
}

#[test]
fn unsaved_work_outlives_its_window() {
    let folder = small();
    let mut killed = Window::at(&folder, "rows");
    killed.pick("sort");
    let edited = killed.text();
    assert!(!Window::open(&folder, None).mentions("Recover"), "a window that is open keeps its work to itself");
    drop(killed);

    let mut window = Window::open(&folder, Some(PACKAGE));
    window.expect(&["Recover them"]);
    window.key(CTRL, Key::Period);
    window.key(NONE, Key::Enter);
    assert_eq!(window.text(), edited);
    drop(window);
    let mut window = Window::open(&folder, None);
    window.click("Recover test.flumen");
    window.key(CTRL, Key::Z);
    assert_eq!(window.text(), folder.read(PACKAGE));
    window.key(CTRL, Key::Y);
    window.save();
    window.key(CTRL, Key::N);
    window.event(Event::Paste("a\n41".to_owned()));
    drop(window);

    let mut window = Window::open(&folder, None);
    assert!(folder.read(PACKAGE) == edited && !window.shows("Recover test.flumen"));
    window.click("Recover Untitled");
    window.click("Node table");
    window.expect(&["41"]);
    window.key(CTRL, Key::W);
    window.click("Don't save");
    drop(window);
    assert_eq!(std::fs::read_dir(folder.path("home/unsaved")).unwrap().count(), 0);
}

#[test]
fn a_change_on_disk_is_loaded_or_else_asked_about() {
    let folder = small();
    let mut window = Window::at(&folder, "rows");
    let with = |name: &str| small().read(PACKAGE) + &*table(name, "x\n1");
    folder.write(PACKAGE, with("first"));
    window.wait_until("the new text", |window| window.text() == with("first"));

    window.pick("sort");
    let mine = window.text();
    folder.write(PACKAGE, with("second"));
    window.wait_until("the question", |window| window.shows("Keep mine"));
    assert_eq!(window.text(), mine);
    window.settle();
    window.click("Load its version");
    assert_eq!(window.text(), with("second"));
    window.key(CTRL, Key::Z);
    assert!(window.text() == mine && folder.read(PACKAGE) == with("second"));

    window.save();
    std::fs::remove_file(folder.path(PACKAGE)).unwrap();
    window.wait_until("the loss", |window| window.shows("Save mine there"));
    window.key(CTRL, Key::W);
    window.key(NONE, Key::Enter);
    assert_eq!(folder.read(PACKAGE), mine);
}

#[test]
fn the_network_waits_for_trust_and_new_paths_for_new_trust() {
    let package =
        |share: &str| format!("format = 1\n{}", node("rows", "read_csv", &format!("path = '//{share}/in.csv'")));
    let folder = Folder::new().file(PACKAGE, package("one.invalid"));
    let mut window = Window::at(&folder, "rows");
    window.key(NONE, Key::F5);
    assert!(window.mentions("once you trust") && !window.mentions("Cannot read") && !folder.path("home/runs").exists());
    window.click("Trust this package");
    assert!(window.mentions("Cannot read"));
    folder.write(PACKAGE, package("two.invalid"));
    window.wait_until("the question", |window| window.shows("Trust this package"));
}

#[test]
fn an_idle_window_asks_for_no_frame() {
    let mut window = Window::at(&small(), "large");
    window.key(NONE, Key::F5);
    window.click("Node name");
    // The watcher may yet tell of the run. A cursor that blinks, or a wire that flows on, would never give this many.
    let quiet = std::cell::Cell::new(0);
    window.wait_until("forty frames that nothing asked for", |window| {
        quiet.set(if window.0.ctx.has_requested_repaint() { 0 } else { quiet.get() + 1 });
        quiet.get() == 40
    });
}

/// One gesture, picked by a number. The engine is not waited for, as a quick user does not.
fn gesture(window: &mut Window, which: usize, detail: usize) {
    let both = CTRL | Modifiers::SHIFT;
    let arrow = [Key::ArrowLeft, Key::ArrowRight, Key::ArrowUp, Key::ArrowDown][detail % 4];
    let press = |window: &mut Window, modifiers, key| {
        window.0.key_press_modifiers(modifiers, key);
        window.0.run_steps(3);
    };
    let enter = |window: &mut Window, text: &str| {
        window.0.event(Event::Text(text.to_owned()));
        window.0.run_steps(3);
        press(window, NONE, Key::Enter);
    };
    let kind = flumen::nodes::catalogue()[detail % flumen::nodes::catalogue().len()].title;
    let name = ["a b", "rows", "é'\"", "x.y", "notes"][detail % 5];
    let keys = [
        (CTRL, Key::D),
        (CTRL, Key::E),
        (CTRL, Key::L),
        (CTRL, arrow),
        (both, Key::H),
        (both, Key::G),
        (NONE, Key::Delete),
        (NONE, arrow),
        (Modifiers::SHIFT, arrow),
        (Modifiers::SHIFT, Key::F4),
    ];
    let typing = [
        (CTRL, Key::K, kind),
        (CTRL, Key::I, kind),
        (NONE, Key::F2, name),
        (CTRL, Key::G, name),
        (both, Key::N, name),
        (CTRL, Key::P, name),
    ];
    match (keys.get(which), typing.get(which.wrapping_sub(keys.len())), which - which.min(keys.len() + typing.len())) {
        (Some((modifiers, key)), ..) => press(window, *modifiers, *key),
        (_, Some((modifiers, key, text)), _) => {
            press(window, *modifiers, *key);
            enter(window, text);
        }
        (.., 0) => window.event(Event::Paste(format!("{name}\tb\n1\t2"))),
        (.., 1) => {
            press(window, NONE, Key::F6);
            window.settle();
            press(window, NONE, Key::Enter);
            enter(window, ["rename", "remove the", "type text", "group by", "identical"][detail % 5]);
            enter(window, name);
        }
        _ => {
            let ends: Vec<String> = window
                .labels()
                .into_iter()
                .filter(|label| ["Node ", "Output ", "Input "].iter().any(|start| label.starts_with(start)))
                .collect();
            if let Some((from, to)) = ends.get(detail % ends.len().max(1)).zip(ends.get(detail / 7 % ends.len().max(1)))
            {
                window.drag(window.centre(from), window.centre(to) + vec2(0.0, (detail % 3) as f32 * 60.0));
            }
        }
    }
    (0..2).for_each(|_| press(window, NONE, Key::Escape));
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 30, ..seeded(6) })]

    #[test]
    fn any_edits_undo_to_the_same_bytes_and_survive_saving(gestures in prop::collection::vec((0..20_usize, 0..1000_usize), 15..30)) {
        let folder = small();
        let mut window = Window::at(&folder, "large");
        let mut states = vec![window.text()];
        for (which, detail) in gestures {
            gesture(&mut window, which, detail);
            states.push(window.text());
        }
        states.dedup();
        window.save();
        prop_assert_eq!(Window::open(&folder, Some(PACKAGE)).text(), window.text());
        prop_assert!(!folder.problems().contains("fault in Flumen"));
        for (key, wanted) in [(Key::Z, states.iter().rev().collect::<Vec<_>>()), (Key::Y, states.iter().collect())] {
            for state in wanted {
                // A group or a note is made first and named then, and a key too many may have added a node.
                for _ in 0..2 {
                    if window.text() != *state {
                        window.0.key_press_modifiers(CTRL, key);
                        window.0.run_steps(2);
                    }
                }
                prop_assert_eq!(&window.text(), state);
            }
        }
    }
}

#[cfg(unix)]
#[test]
fn the_window_answers_while_a_package_is_slow_to_come() {
    let folder = small();
    assert!(std::process::Command::new("mkfifo").arg(folder.path("slow.flumen")).status().unwrap().success());
    let mut window = Window::open(&folder, Some(PACKAGE));
    window.0.input_mut().dropped_files.push(crate::window::dropped(folder.path("slow.flumen")));
    window.wait_until("the dialog", |window| window.mentions("Opening the package"));
    window.key(NONE, Key::Escape);
    folder.write("slow.flumen", "format = 1\n");
    window.settle();
    assert_eq!(window.text(), folder.read(PACKAGE));
}
