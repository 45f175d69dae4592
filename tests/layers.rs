//! Imports run in one direction: a module uses only those below it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;

use crate::support::project;

/// Any module may use these, and they use only each other.
const BASE: [&str; 4] = ["diagnostic", "paths", "replacing", "spelling"];

/// Each module, from the lowest up, with what it may use besides the base.
const LAYERS: [(&str, &str); 21] = [
    ("package", ""),
    ("examples", ""),
    ("values", "polars"),
    ("flow", "polars values"),
    ("expression", "polars values"),
    ("text", "values"),
    ("fuzzy", "values text"),
    ("masking", "values flow"),
    ("formats", "polars values flow"),
    ("database", "polars values flow"),
    ("edi", "values formats"),
    ("templates", "values flow formats"),
    ("http", "values flow formats"),
    ("models", "values flow formats"),
    ("nodes", "polars package values flow expression text fuzzy masking formats database edi templates http models"),
    ("engine", "polars package values flow expression formats database nodes"),
    ("dtsx", "package values expression formats database nodes engine"),
    ("spark", "package values expression formats database nodes engine"),
    ("lineage", "polars package values flow expression nodes engine"),
    (
        "designer",
        "egui package examples values flow expression formats database templates nodes engine dtsx spark lineage",
    ),
    ("cli", "package examples values flow expression formats nodes engine dtsx spark lineage designer"),
];

/// Each Rust file in or at a path under `src`, without its comment lines.
fn sources(path: &Path) -> Vec<(String, String)> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| sources(&entry.unwrap().path())).collect();
    }
    let Ok(text) = fs::read_to_string(path.with_extension("rs")) else { return Vec::new() };
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
    let name =
        path.with_extension("rs").strip_prefix(project().join("src")).unwrap().to_string_lossy().replace('\\', "/");
    vec![(name, code)]
}

fn module(name: &str) -> Vec<(String, String)> {
    let files = sources(&project().join("src").join(name));
    assert!(!files.is_empty(), "there is no module {name}");
    files
}

/// The modules and the libraries that a file names.
fn imports(file: &str, code: &str) -> BTreeSet<String> {
    let depth = file.trim_end_matches("/mod.rs").split('/').count();
    let root = format!(r"(?:\bcrate::|(?m:^)(?:pub )?use (?:super::){{{depth}}})");
    let pattern = Regex::new(&format!(r"{root}(\w+|\{{[^;]*)|\b(polars|egui|eframe)\w*::")).unwrap();
    let found = pattern.captures_iter(code).map(|found| found.get(1).or(found.get(2)).unwrap().as_str());
    found.flat_map(first_names).map(|name| name.replace("eframe", "egui")).collect()
}

/// `a` and `b` of `{a::{x, y}, b}`.
fn first_names(paths: &str) -> Vec<String> {
    let mut depth = 0;
    let is_outermost = |sign: &char| {
        depth += i32::from(*sign == '{') - i32::from(*sign == '}');
        depth <= 1 && !sign.is_whitespace() && !"{}".contains(*sign)
    };
    let outermost: String = paths.chars().filter(is_outermost).collect();
    outermost.split_terminator(',').map(|path| path.split(':').next().unwrap().to_owned()).collect()
}

#[test]
fn every_way_to_name_a_module_is_seen() {
    let code =
        "use crate::engine::Plan;\nuse super::super::cli;\nuse super::own;\nfn f() { crate::flow::run(egui_table::X) }";
    assert_eq!(Vec::from_iter(imports("package/edit.rs", code)), ["cli", "egui", "engine", "flow"]);
    assert_eq!(
        Vec::from_iter(imports("package/mod.rs", "use super::nodes;\nuse crate::{a::{x, y}, b};")),
        ["a", "b", "nodes"]
    );
}

#[test]
fn the_table_has_every_module_and_no_cycle() {
    let root = fs::read_to_string(project().join("src/lib.rs")).unwrap();
    let declared =
        root.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
    assert_eq!(BTreeSet::from_iter(declared), LAYERS.iter().map(|(name, _)| *name).chain(BASE).collect());
    for (at, (name, uses)) in LAYERS.iter().enumerate() {
        let is_below =
            |used: &str| ["polars", "egui"].contains(&used) || LAYERS[..at].iter().any(|(own, _)| *own == used);
        assert!(uses.split_whitespace().all(is_below), "{name} uses a module above it");
    }
}

#[test]
fn a_module_uses_only_what_the_table_allows() {
    let mut wrong = Vec::new();
    for (name, uses) in LAYERS.into_iter().chain(BASE.map(|name| (name, ""))) {
        let allowed: Vec<&str> = uses.split_whitespace().chain(BASE).chain([name]).collect();
        for (file, code) in module(name) {
            let others = imports(&file, &code).into_iter().filter(|used| !allowed.contains(&used.as_str()));
            wrong.extend(others.map(|used| format!("{file} uses {used}")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Those that it must know, such as the input node of a mapplet, have constants in `nodes`.
#[test]
fn the_engine_names_no_kind_and_no_part_of_one() {
    let names = flumen::nodes::catalogue().iter().map(|kind| kind.name).collect::<Vec<_>>().join("|");
    let pattern = Regex::new(&format!(r#""(?:{names})"|\bsupport::"#)).unwrap();
    let mut wrong = Vec::new();
    for (file, code) in module("engine") {
        wrong.extend(pattern.find_iter(&code).map(|found| format!("{file} has {}", found.as_str())));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
