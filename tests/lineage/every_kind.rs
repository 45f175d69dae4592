//! Lineage is held against what the kinds do: a column of an input is changed, and all that changes with it must have
//! been said to depend on it.

use std::collections::HashMap;

use flumen::lineage::{Answer, How, Origin, Summary};
use flumen::nodes::{Example, Kind, catalogue, kind};
use flumen::package::Port;

use super::traced;
use crate::support::*;

/// Only a run can tell what these do.
const OPAQUE: [&str; 6] = ["script", "python", "java", "sql_command", "promote_header", "unconverted"];

type Columns = HashMap<String, Vec<Option<String>>>;

/// The fields of each row, with their quotes.
fn cells(rows: &str) -> Vec<Vec<String>> {
    fn parted(text: &str, mark: char) -> impl Iterator<Item = &str> {
        let mut is_quoted = false;
        text.split(move |sign| {
            is_quoted ^= sign == '"';
            sign == mark && !is_quoted
        })
    }
    parted(rows, '\n').map(|row| parted(row, ',').map(str::to_owned).collect()).collect()
}

/// The table with one column moved up a row, with its last value in all rows, and with no first value.
fn changes(rows: &[Vec<String>], column: usize) -> [String; 3] {
    let values: Vec<&str> = rows[1..].iter().map(|row| row.get(column).map_or("", String::as_str)).collect();
    let ways: [&dyn Fn(usize) -> usize; 3] =
        [&|row| (row + 1) % values.len(), &|_| values.len() - 1, &|row| if row == 0 { usize::MAX } else { row }];
    ways.map(|way| {
        let mut rows = rows.to_vec();
        for (at, cell) in rows[1..].iter_mut().enumerate().filter_map(|(at, row)| Some((at, row.get_mut(column)?))) {
            *cell = values.get(way(at)).copied().unwrap_or_default().to_owned();
        }
        rows.iter().map(|row| row.join(",")).collect::<Vec<_>>().join("\n")
    })
}

fn columns(folder: &Folder, port: &str) -> Option<Columns> {
    let table = folder.preview(port).ok()?.table;
    let texts =
        table.cells().unwrap().into_iter().map(|cells| (0..table.height()).map(|row| cells.text(row)).collect());
    Some(table.schema.names().map(str::to_owned).zip(texts).collect())
}

fn origins<'a>(summary: &'a Summary, column: &str) -> Option<&'a [Origin]> {
    let find = |name: &str| summary.columns.iter().find(|own| own.name == name);
    Some(&find(column).or_else(|| find("*"))?.origins)
}

/// What is wrong with the lineage of an example.
fn faults(kind: &Kind, example: &Example) -> Vec<String> {
    let given = format!("{}\n", example.given.first().unwrap_or(&""));
    let folder = Folder::new().file(PACKAGE, kind.example_package(example)).file(example.file(), given);
    let (plan, lineage) = traced(&folder);
    let (planned, mut faults) = (&plan.nodes["example"], Vec::new());
    let can_run = plan.nodes.values().all(|own| own.reach().is_none());
    let outputs = planned.outputs.iter().filter(|output| output.needs.is_none());
    for port in outputs.map(|output| Port::new("example", &output.name).to_string()) {
        // The name of a target alone stands for what it writes.
        let question = if port.contains('.') { port.clone() } else { format!("{port}.") };
        let Ok(Answer::Ports(mut ports)) = lineage.answer(&plan, &question) else {
            panic!("{} has no {port}", kind.name)
        };
        let summary = ports.remove(0);
        let all = summary.columns.iter().flat_map(|own| &own.origins).chain(&summary.rows_decided_by);
        let is_vague = all.clone().any(|own| own.how == How::May && own.of.what != "other_columns");
        // A source that reads what its example has written is vague about the columns that only a run can name.
        if is_vague && !planned.wires.is_empty() && !OPAQUE.contains(&kind.name) && !folder.problems().contains("error")
        {
            faults.push(format!("{port} is vague"));
        }
        // What is drawn at random, or tells of the package, changes whatever the rows are.
        let [Some(before), Some(again)] = [(); 2].map(|()| can_run.then(|| columns(&folder, &port)).flatten()) else {
            continue;
        };
        for (name, values) in &before {
            let Some(origins) = origins(&summary, name) else {
                faults.push(format!("{port} lacks {name}"));
                continue;
            };
            let is_copy = |own: &Origin| own.how == How::Copied && own.of.label.starts_with("given_");
            let of = |own: &Origin| columns(&folder, own.of.node.as_ref()?)?.remove(own.of.name.as_ref()?);
            if origins.iter().all(is_copy) {
                let known: Vec<_> = origins.iter().filter_map(of).flatten().collect();
                let is_new = values.iter().any(|value| value.is_some() && !known.contains(value));
                faults.extend(is_new.then(|| format!("{port}.{name} is no copy")));
            }
        }
        for (at, rows) in example
            .given
            .iter()
            .map(|rows| cells(rows))
            .enumerate()
            .filter(|_| !kind.inputs.is_empty() && kind.name != "audit")
        {
            for column in (0..rows[0].len()).filter(|_| rows.len() > 1) {
                let label = format!("given_{}.{}", at + 1, rows[0][column].trim_matches('"'));
                for changed in changes(&rows, column) {
                    let mut given = example.given.to_vec();
                    given[at] = changed.leak();
                    let other =
                        Folder::new().file(PACKAGE, kind.example_package(&Example { given: given.leak(), ..*example }));
                    for (name, values) in columns(&other, &port).unwrap_or_default() {
                        let has_changed = before.get(&name).is_some_and(|old| *old != values && again[&name] == *old);
                        let mut said = origins(&summary, &name).into_iter().flatten().chain(&summary.rows_decided_by);
                        if has_changed && said.all(|own| own.of.label != label) {
                            faults.push(format!("{port}.{name} depends on {label}"));
                        }
                    }
                }
            }
        }
    }
    faults.sort();
    faults.dedup();
    faults
        .into_iter()
        .map(|fault| format!("{}: {fault}, with {}", kind.name, example.settings.replace('\n', "; ")))
        .collect()
}

#[test]
fn all_that_a_column_changes_in_an_example_is_said_to_depend_on_it() {
    let examples = catalogue().iter().flat_map(|kind| kind.examples.iter().map(move |example| (kind, example)));
    let faults: Vec<String> = examples.flat_map(|(kind, example)| faults(kind, example)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "it takes minutes"]
fn and_so_in_the_cases_of_the_properties() {
    let files = std::fs::read_dir(project().join("tests/properties")).unwrap().map(|entry| entry.unwrap().path());
    let texts = files.filter(|file| file.extension().is_some_and(|own| own == "txt")).map(std::fs::read_to_string);
    let texts: Vec<String> = texts.map(|text| text.unwrap().replace("\r\n", "\n")).collect();
    let needs_more =
        |case: &&str| ["\nfile ", "\nsql:", "\nsheet ", "\nfails:", "‹"].iter().any(|own| case.contains(own));
    let of_case = |case: &str| {
        let lines = |start: &'static str| {
            case.lines().filter_map(move |line| Some(line.strip_prefix(start)?.trim_start_matches(' ')))
        };
        let given = Vec::from_iter(lines("in:").map(|rows| &*rows.replace(" | ", "\n").leak())).leak();
        let settings: String =
            lines("set:").chain(lines("also:")).map(|text| text.replace("; ", "\n") + "\n").collect();
        let kind = kind(lines("kind:").next().unwrap()).unwrap();
        faults(kind, &Example { about: "", given, settings: settings.leak(), gives: &[] })
    };
    let cases = texts.iter().flat_map(|text| text.split_terminator("\n\n")).filter(|case| !needs_more(case));
    let faults: Vec<String> = cases.filter(|case| case.contains("\nin:")).flat_map(of_case).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
