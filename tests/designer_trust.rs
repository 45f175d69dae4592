//! Schedules, tests, pauses, lineage and exports in the designer.

use chrono::{NaiveDate, Weekday};
use egui::Event;
use egui::accesskit::{Action, ActionRequest};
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
    window.fill("Log to schedule", folder.path(PACKAGE).to_str().unwrap());
    assert!(window.mentions("a file of their own"));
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
