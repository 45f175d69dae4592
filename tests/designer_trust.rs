//! Schedules, tests, pauses, lineage and exports in the designer.

use chrono::{NaiveDate, Weekday};
use egui::accesskit::{Action, ActionRequest};
use egui::{Event, Key, Modifiers, PointerButton};
use egui_kittest::kittest::{NodeT, Queryable};
use flumen::designer::schedule::{Repeat, Schedule};
use proptest::prelude::*;

use crate::support::*;
use crate::window::Window;

fn schedule(repeat: Repeat) -> Schedule {
    Schedule {
        repeat,
        start: NaiveDate::from_ymd_opt(2026, 3, 9).unwrap().and_hms_opt(6, 5, 0).unwrap(),
        program: "flumen".to_owned(),
        package: "/data/sales.flumen".to_owned(),
        values: Vec::new(),
        memory: None,
        report: String::new(),
        log: String::new(),
        home: String::new(),
        variables: Vec::new(),
    }
}

/// A schedule with the signs that a shell, cron, XML or Task Scheduler could take for its own, and its arguments.
fn awkward(controls: &'static str) -> impl Strategy<Value = (Schedule, Vec<String>)> {
    let signs = format!("([a é'’\"%$`\\\\\n\r\t{controls}#;&|<>*~!^()]|\\\\|%PATH%|\\$\\(Arg0\\)|\\$HOME|\n'@){{0,8}}");
    let text = || proptest::string::string_regex(&signs).unwrap();
    (text(), text(), text()).prop_map(|(package, value, report)| {
        let arguments = ["run".to_owned(), package.clone(), format!("--set=a={value}"), format!("--report=/{report}")];
        let values = vec![("a".to_owned(), value)];
        (Schedule { package, values, report: format!("/{report}"), ..schedule(Repeat::Daily) }, arguments.into())
    })
}

/// What cron gives to `sh`. Debian's also takes the backslash from the signs in `unescapes`, and others do not.
#[cfg(unix)]
fn as_cron_reads(entry: &str, unescapes: &str) -> String {
    let line = entry.lines().find(|line| !line.starts_with('#')).unwrap();
    let (mut command, mut signs) = (String::new(), line.splitn(6, ' ').last().unwrap().chars());
    while let Some(sign) = signs.next().filter(|sign| *sign != '%') {
        let escaped = if sign == '\\' { signs.next() } else { None };
        command.extend(escaped.is_none_or(|next| !unescapes.contains(next)).then_some(sign).into_iter().chain(escaped));
    }
    command
}

#[cfg(unix)]
fn shell(command: &str) -> std::process::Output {
    std::process::Command::new("sh").args(["-c", command]).output().unwrap()
}

/// The arguments that a program is given by a task, where every name without a quote is that of a variable.
fn as_windows_reads(entry: &str) -> Vec<String> {
    let stored = entry.split_once("<Arguments>").unwrap().1.split_once("</Arguments>").unwrap().0;
    let line = quick_xml::escape::unescape(stored).unwrap();
    let line = regex::Regex::new(r#"%[^%"]*%|\$[$(]"#).unwrap().replace_all(&line, "replaced");
    let (mut all, mut is_quoted, mut backslashes) = (vec![String::new()], false, 0);
    let mut signs = line.chars().peekable();
    while let Some(sign) = signs.next() {
        let own = all.last_mut().unwrap();
        if sign == '"' {
            own.truncate(own.len() - usize::div_ceil(backslashes, 2));
        }
        match sign {
            '"' if backslashes % 2 == 1 || (is_quoted && signs.next_if_eq(&'"').is_some()) => own.push('"'),
            '"' => is_quoted ^= true,
            ' ' | '\t' if !is_quoted => all.push(String::new()),
            other => own.push(other),
        }
        backslashes = if sign == '\\' { backslashes + 1 } else { 0 };
    }
    all
}

proptest! {
    #![proptest_config(seeded(200))]

    #[cfg(unix)]
    #[test]
    fn a_cron_line_gives_its_arguments_as_they_are((schedule, arguments) in awkward("\u{2}\u{1b}")) {
        let entry = schedule.cron_entry().unwrap();
        prop_assert_eq!(entry.lines().count(), 1);
        for unescapes in ["%\\", "%", ""] {
            let output = shell(&format!("flumen() {{ printf '%s\\0' \"$@\"; }}; {}", as_cron_reads(&entry, unescapes)));
            let given = String::from_utf8(output.stdout).unwrap();
            prop_assert_eq!(&given.split_terminator('\0').collect::<Vec<_>>(), &arguments, "{}", entry);
        }
    }

    #[test]
    fn a_task_gives_its_arguments_as_they_are((schedule, arguments) in awkward("")) {
        let entry = schedule.task_entry().unwrap();
        prop_assert_eq!(as_windows_reads(&entry), arguments, "{}", entry);
        // PowerShell's text ends at the first line that starts with any single quote.
        let ends: Vec<&str> = entry.split(['\n', '\r']).filter(|line| line.starts_with(['\'', '’'])).collect();
        prop_assert_eq!(ends, ["'@"]);
        prop_assert_eq!(entry.lines().next().unwrap().matches(['\'', '’']).count(), 3);
    }
}

#[test]
fn each_repeat_has_its_times_in_both_schedulers() {
    for (repeat, times, start, trigger) in [
        (Repeat::Minutes(15), "*/15 * * * *", "00:00", "<Interval>PT15M<"),
        (Repeat::Hourly, "5 * * * *", "00:05", "<Interval>PT60M<"),
        (Repeat::Daily, "5 6 * * *", "06:05", "<ScheduleByDay>"),
        (Repeat::Weekdays, "5 6 * * 1-5", "06:05", "<DaysOfWeek><Monday/><Tuesday/><Wednesday/><Thursday/><Friday/></"),
        (Repeat::Weekly(Weekday::Sun), "5 6 * * 0", "06:05", "<DaysOfWeek><Sunday/></"),
        (Repeat::Monthly(28), "5 6 28 * *", "06:05", "<Day>28</Day>"),
    ] {
        assert_eq!(schedule(repeat).cron_entry().unwrap(), format!("{times} flumen run /data/sales.flumen\n"));
        let start = format!("<StartBoundary>2026-03-09T{start}:00<");
        assert_mentions(&schedule(repeat).task_entry().unwrap(), &["-TaskName 'Flumen sales'", &start, trigger]);
    }
}

#[test]
fn what_a_scheduler_cannot_take_is_refused() {
    let with = |value: String| Schedule { values: vec![("a".to_owned(), value)], ..schedule(Repeat::Daily) };
    let room = 998 - "flumen run /data/sales.flumen --set=a=".len();
    assert!(with("x".repeat(room)).cron_entry().is_ok() && with("x".repeat(room + 1)).task_entry().is_ok());
    assert_mentions(&with("x".repeat(room + 1)).cron_entry().unwrap_err(), &["999 bytes", "cron takes 998"]);
    assert_mentions(&with("x".repeat(33_000)).task_entry().unwrap_err(), &["too long"]);
    assert_mentions(&with("\0".to_owned()).cron_entry().unwrap_err(), &["U+0000"]);
    assert_mentions(&with("\u{1b}".to_owned()).task_entry().unwrap_err(), &["U+001B"]);
    let moved = Schedule { program: r"C:\%TEMP%\flumen.exe".to_owned(), ..schedule(Repeat::Daily) };
    assert_mentions(&moved.task_entry().unwrap_err(), &["Move Flumen"]);
}

/// What the button Copy puts on the clipboard.
fn copied(window: &mut Window) -> String {
    let (target_node, target_tree) = window.0.get_by_label("Copy").accesskit_node().locate();
    let click = ActionRequest { action: Action::Click, target_node, target_tree, data: None };
    window.copied_by(Event::AccessKitActionRequest(click))
}

#[cfg(unix)]
#[test]
fn an_unsaved_package_is_saved_and_its_cron_line_runs_it() {
    let folder = Folder::with(&[
        "[parameters]\ngreeting = 'hello'\nleft = 1\n".to_owned(),
        table("in", "id\n1"),
        node("greeted", "derived_column", "input = 'in'; columns = [{ name = 'said', expression = '@greeting' }]"),
        node("out", "write_csv", "input = 'greeted'; path = 'out.csv'"),
    ]);
    let mut window = Window::at(&folder, "out");
    window.fill("File", "said.csv");
    window.command("schedule");
    window.expect(&["Save the package first?"]);
    window.click("Save");
    window.choose("How often", "every week");
    window.choose("Day", "friday");
    window.fill("Time", "25:00");
    assert!(window.mentions("Write the time as 06:00"));
    window.fill("Time", "18:30");
    window.fill("Run with greeting", "it's 100% $HOME");
    for taken in [PACKAGE, "said.csv"] {
        window.fill("Log to schedule", folder.path(taken).to_str().unwrap());
        assert!(window.mentions("a file of their own"));
    }
    window.fill("Log to schedule", folder.path("the log.txt").to_str().unwrap());
    let entry = copied(&mut window);
    assert!(entry.starts_with("30 18 * * 5 ") && !entry.contains("left"), "{entry}");
    let home = format!("export FLUMEN_HOME='{}'", folder.path("home").display());
    assert!(shell(&format!("{home}; cd /; {}", as_cron_reads(&entry, "%\\"))).status.success());
    assert_eq!(folder.read("said.csv"), "id,said\n1,it's 100% $HOME\n");
    assert_mentions(&folder.read("the log.txt"), &["The run succeeded"]);
    assert_mentions(&folder.read("test.report.json"), &["succeeded"]);
}

#[test]
fn an_entry_names_the_variables_and_never_their_values() {
    let connection = |name: &str, variable: &str| {
        format!(
            "[connections.{name}]\nkind = 'postgresql'\nhost = 'localhost'\ndatabase = 'd'\nuser = 'u'\npassword_env = '{variable}'\n"
        )
    };
    let folder = Folder::with(&[
        connection("used", "SALES_PASSWORD"),
        connection("spare", "SPARE_PASSWORD"),
        connection("mistaken", "p@ss word"),
        node("in", "read_database", "connection = 'used'; table = 't'"),
        node("other", "read_database", "connection = 'mistaken'; table = 't'"),
        node("hidden", "data_masking", "input = 'in'; secret_env = 'MASK_SECRET'"),
    ]);
    let mut window = Window::at(&folder, "hidden");
    window.click("Enter the secret…");
    window.pick("typed-into-the-window");
    window.command("schedule");
    for (tab, start) in [("cron", "0 6 * * * "), ("Task Scheduler", "Register-ScheduledTask")] {
        window.click(tab);
        let entry = copied(&mut window);
        assert!(
            entry.starts_with(&format!("# Needs these environment variables: MASK_SECRET, SALES_PASSWORD\n{start}"))
        );
        assert!(!entry.contains("typed-into") && !entry.contains("p@ss"), "{entry}");
    }
    assert_eq!(window.mentions("Give whole paths"), !cfg!(windows));
}

fn orders() -> Folder {
    Folder::with(&[
        node("in", "read_csv", "path = 'in.csv'"),
        node("priced", "derived_column", "input = 'in'; columns = [{ name = 'total', expression = 'price * 2' }]"),
        node("large", "filter", "input = 'priced'; condition = 'total > 5'"),
        node("out", "write_csv", "input = 'large'; path = 'out.csv'"),
        node("names", "select", "input = 'in'; keep = ['item']"),
    ])
    .file("in.csv", "item,price\npen,2\nink,3\npad,5\n")
}

#[test]
fn a_preview_is_kept_as_a_test_in_one_undo_step() {
    let folder = orders();
    let mut window = Window::at(&folder, "large");
    let before = window.text();
    window.click("Keep this preview as a test");
    window.expect(&["Tests (1 passed)", "Test large: passed", "At large: As expected."]);
    window.click("Expected at large: 2 rows");
    window.expect(&["Given for in: 3 rows", "Row 2: pad, 5, 10"]);
    window.key(Modifiers::COMMAND, Key::Z);
    assert_eq!(window.text(), before);
    window.key(Modifiers::COMMAND, Key::Y);
    window.save();
    std::fs::remove_file(folder.path("in.csv")).unwrap();
    assert_eq!(folder.flumen(&["test", PACKAGE]).code, 0);
}

#[test]
fn a_failing_test_shows_its_rows_and_is_updated_renamed_and_deleted() {
    let folder = orders();
    let mut window = Window::at(&folder, "large");
    window.command("keep this preview");
    window.click("Node priced");
    window.fill("Columns 1: Expression", "price * 3");
    window.click("Tests (1 of 1 failed)");
    // The column that differs is moved to the front.
    window.expect(&["Expected row 1: ink, 6, 3", "Actual row 2: ink, 9, 3", "Unexpected row 1: pen, 6, 2"]);
    window.click("Update the test");
    window.expect(&["Tests (1 passed)"]);
    window.key(Modifiers::COMMAND, Key::Z);
    window.expect(&["Test large: failed"]);
    window.enter("Name of the test", "only large orders");
    window.expect(&["Test only large orders: failed"]);
    window.click("Delete the test");
    assert!(window.package().tests.is_empty() && window.mentions("Select a node whose rows are right"));
}

#[test]
fn a_test_follows_its_nodes_into_a_group_and_a_renamed_output() {
    let outputs = "outputs = [{ name = 'dear', condition = 'price > 2' }]";
    let folder = Folder::with(&[
        node("in", "read_csv", "path = 'in.csv'"),
        node("split", "conditional_split", &format!("input = 'in'; {outputs}")),
    ]);
    folder.write("in.csv", "price\n2\n3\n");
    let mut window = Window::at(&folder, "split");
    window.command("keep this preview");
    window.enter("Outputs 1: Name", "costly");
    window.command("group node");
    window.command("run the tests");
    window.click("At group/split.costly: As expected.");
    window.expect(&["Back to test.flumen", "Tests (1 passed)"]);
}

#[test]
fn rows_that_look_secret_are_kept_only_after_a_question() {
    let folder = orders().file("in.csv", "item,price,password\npad,5,hunter2\n");
    let mut window = Window::at(&folder, "large");
    window.command("keep this preview");
    window.click("Cancel");
    assert!(!window.text().contains("hunter2"));
    window.command("keep this preview");
    window.click("Keep them");
    assert!(window.text().contains("hunter2"));
}

#[test]
fn a_pause_finds_each_row_past_the_sample_and_changes_nothing() {
    let rows: String = (1..=30_000).map(|number| format!("pen,{number}\n")).collect();
    let folder = orders().file("in.csv", format!("item,price\n{rows}"));
    let mut window = Window::open(&folder, Some(PACKAGE));
    let before = window.text();
    window.click("Input out.input");
    window.key(Modifiers::COMMAND, Key::B);
    window.write("prise % 12000 == 0");
    assert!(window.mentions("There is no column \"prise\""));
    window.click("Change to price");
    window.click("Build Condition to pause on");
    assert!(window.mentions("Gives boolean, tried on"), "{:?}", window.labels());
    window.click("Done");
    window.key(Modifiers::COMMAND, Key::Enter);
    // The filter has left out two rows.
    window.expect(&["Paused on row 11,998", "Row 11,998: pen, 12000, 24000", "Paused at large, on row 11,998"]);
    window.click("Continue");
    window.expect(&["Row 23,998: pen, 24000, 48000", "Row 23,997: pen, 23999, 47998"]);
    window.click("Continue");
    window.expect(&["No row after row 23,998 meets the condition. 29,998 rows passed."]);
    window.click("Stop pausing");
    assert!(!window.mentions("Pause at") && window.text() == before && !folder.path("out.csv").exists());
}

#[test]
fn a_value_offers_a_pause_that_an_edit_starts_over_and_a_deletion_ends() {
    let mut window = Window::at(&orders(), "priced");
    window.click_with(window.cell("ink"), PointerButton::Secondary);
    window.click("Pause on \"ink\"");
    window.expect(&["Paused on row 2"]);
    window.fill("Columns 1: Expression", "price * 3");
    window.click("Start");
    window.expect(&["Row 2: ink, 3, 9"]);
    window.click("Node priced");
    window.key(Modifiers::NONE, Key::Delete);
    assert!(!window.shows("Pause"));
}

#[test]
fn a_run_asks_before_it_goes_past_a_pause() {
    let folder = orders();
    let mut window = Window::at(&folder, "priced");
    window.key(Modifiers::COMMAND, Key::B);
    window.key(Modifiers::NONE, Key::F5);
    window.click("Cancel");
    assert!(window.shows("Pause at priced") && !folder.path("out.csv").exists());
    window.key(Modifiers::NONE, Key::F5);
    window.click("Remove it and run");
    assert!(!window.shows("Pause at priced") && folder.path("out.csv").exists());
}

#[test]
fn a_pause_reaches_no_database_until_the_package_is_trusted() {
    let folder = Folder::with(&[
        "[connections.shop]\npath = 'shop.db'\n".to_owned(),
        node("in", "read_database", "connection = 'shop'; table = 't'"),
    ]);
    let database = rusqlite::Connection::open(folder.path("shop.db")).unwrap();
    database.execute_batch("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (7)").unwrap();
    let mut window = Window::at(&folder, "in");
    window.command("pause on a row");
    window.write("n == 7");
    window.click("Start");
    assert!(window.mentions("once you trust") && !window.mentions("Paused"), "{:?}", window.labels());
    window.click("Trust this package");
    window.click("Start");
    window.expect(&["Row 2: 7"]);
}

fn lit(window: &Window) -> Vec<String> {
    let is_lit =
        |label: &String| ["Upstream node", "Chosen node", "Downstream node"].iter().any(|own| label.starts_with(own));
    let mut lit: Vec<String> = window.labels().into_iter().filter(is_lit).collect();
    lit.sort();
    lit
}

#[test]
fn a_columns_lineage_is_lit_and_listed_until_escape() {
    let mut window = Window::at(&orders(), "priced");
    window.click("Steps for total");
    window.click("Show lineage");
    assert_eq!(
        lit(&window),
        ["Chosen node priced", "Downstream node large", "Downstream node out", "Upstream node in"]
    );
    window.expect(&["Upstream: in.price", "Chosen: priced.total", "Downstream: out.total"]);
    window.fill("Columns 1: Expression", "7");
    assert!(!window.shows("Upstream node in"));
    // The first only leaves the field.
    window.key(Modifiers::NONE, Key::Escape);
    window.expect(&["Chosen node priced"]);
    window.key(Modifiers::NONE, Key::Escape);
    assert!(lit(&window).is_empty() && !window.shows("Lineage"));
}

#[test]
fn a_lineage_and_a_pause_follow_new_names_and_their_undoing() {
    let mut window = Window::at(&orders(), "priced");
    window.step("total", "lineage");
    window.key(Modifiers::COMMAND, Key::B);
    window.key(Modifiers::NONE, Key::F2);
    window.pick("doubled");
    window.enter("Columns 1: Name", "twice");
    window.click("Lineage");
    window.expect(&["Pause at doubled", "Chosen: doubled.twice", "Downstream: out.twice"]);
    (0..2).for_each(|_| window.key(Modifiers::COMMAND, Key::Z));
    window.click("Lineage");
    window.expect(&["Pause at priced", "Chosen: priced.total"]);
}

#[test]
fn lineage_goes_on_inside_a_group_and_a_mapplet() {
    let folder = orders();
    let mut window = Window::at(&folder, "priced");
    window.key(Modifiers::COMMAND, Key::M);
    window.enter("Path of the mapplet", folder.path("pricing.flumen").to_str().unwrap());
    window.click("Node large");
    window.command("group node");
    window.click("Node out");
    window.step("total", "lineage");
    assert_eq!(lit(&window), ["Chosen node out", "Upstream node group", "Upstream node in", "Upstream node pricing"]);
    window.click("Upstream: group/large.total");
    window.expect(&["Back to test.flumen", "Upstream node large"]);
    window.click("Upstream: pricing/priced.total");
    window.expect(&["Upstream node priced"]);
    window.command("keep this preview");
    assert!(window.mentions("open its file by itself"));
    window.click("OK");
    window.click("Upstream: in.price");
    window.expect(&["Chosen node out"]);
}

#[test]
fn the_package_is_exported_as_it_stands_but_never_over_itself() {
    let folder = orders();
    let mut window = Window::at(&folder, "priced");
    window.fill("Columns 1: Expression", "price * 4711");
    window.command("export as html");
    window.enter("Path of the file", folder.path(PACKAGE).to_str().unwrap());
    assert!(window.mentions("That is a package's name"));
    window.command("export as html");
    // As Windows copies a path.
    window.enter("Path of the file", &format!("\"{}\"", folder.path("the page.html").display()));
    assert_mentions(&folder.read("the page.html"), &["<svg", "4711"]);
    window.command("export as spark");
    window.click("Export");
    assert_mentions(&folder.read("test.py"), &["SparkSession", "4711"]);
}

#[test]
fn a_refusal_of_the_spark_export_leads_to_its_node() {
    let folder = orders();
    folder.write(PACKAGE, folder.read(PACKAGE) + &*node("book", "write_excel", "input = 'in'; path = 'out.xlsx'"));
    let mut window = Window::at(&folder, "in");
    window.command("export as spark");
    let refusal = window.labels().into_iter().find(|label| label.starts_with("Refused: book")).unwrap();
    window.click(&refusal);
    window.expect(&["Write Excel", "Not exported (1)"]);
    window.key(Modifiers::NONE, Key::Delete);
    window.click("Try again");
    assert!(window.shows("Path of the file") && !window.mentions("Not exported"));
}
