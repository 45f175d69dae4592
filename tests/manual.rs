//! Runs the manual. Each page gets a folder with `examples` in it, and its blocks are taken from top to bottom:
//!
//! | Fence | Is |
//! |---|---|
//! | `sh` | run, and each command must succeed. With `fails`, the last must exit with 1. |
//! | `text` or `json`, right after `sh` | compared with what that has printed. `…` stands for any text. |
//! | any with `file=NAME` or `append=NAME` | written. A package must pass the check, unless it is marked `broken`. |
//! | any with `from=PATH` | found in that file of the project |
//! | `toml` | loaded as a part of a package, or with `kind=KIND` as the settings of a node |
//! | `toml state`, `toml policy` | read by a run as that sort of file |

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::*;

/// What a command starts with, and why it is not run here.
const NOT_RUN: &[(&str, &str)] = &[
    ("sudo apt-get", "It changes the system. .ci/run installs the same packages."),
    ("cargo run", "With no command it opens a window, which .ci/window does."),
    ("cargo test", "It is this."),
    ("cargo install", "It takes a build. .ci/install runs it."),
    ("assets/desktop/add-to-menu", "It changes the user's menu. installing.rs runs it for another folder."),
    ("pip", "It needs a network."),
    ("spark-submit", "It needs Spark. spark/compare.py runs exported jobs."),
    ("crontab", "It changes the user's schedule."),
    ("schtasks", "It changes the user's schedule."),
    (".ci/", "It runs these tests."),
    ("benches/run", "It takes a release build and an hour."),
];

/// `catalogue.rs` and `functions.rs` run their examples.
const GENERATED: [&str; 3] = ["nodes.md", "functions.md", "vendors.md"];

/// What a part of a package may leave to the rest, or to the build.
const LEFT_OUT: [&str; 4] = ["There is no node", "There is no connection", "There is no parameter", "has no ODBC"];

struct Page {
    path: PathBuf,
    /// All but the blocks.
    prose: String,
    blocks: Vec<Block>,
}

struct Block {
    line: usize,
    /// The language, and the words after it.
    fence: Vec<String>,
    text: String,
    /// No prose parts it from the block before.
    follows: bool,
}

impl Block {
    fn has(&self, word: &str) -> bool {
        self.fence.iter().any(|own| own == word)
    }

    fn value(&self, name: &str) -> Option<&str> {
        self.fence.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }
}

impl Page {
    fn read(path: &Path) -> Self {
        let (text, mut prose, mut blocks) = (fs::read_to_string(path).unwrap(), String::new(), Vec::new());
        let (mut lines, mut follows) = (text.lines().zip(1..), false);
        while let Some((own, line)) = lines.next() {
            if let Some(fence) = own.trim_start().strip_prefix("```") {
                let inside = lines.by_ref().map(|(own, _)| own).take_while(|own| own.trim() != "```");
                let text = inside.map(|own| format!("{own}\n")).collect();
                blocks.push(Block { line, fence: fence.split_whitespace().map(Into::into).collect(), text, follows });
                follows = true;
            } else {
                prose += &format!("{own}\n");
                follows &= own.is_empty();
            }
        }
        Self { path: path.to_owned(), prose, blocks }
    }

    fn all() -> Vec<Self> {
        let files = [project().to_owned(), project().join("docs")].map(|own| flumen::paths::files_in(&own, "md"));
        files.concat().iter().map(|path| Self::read(path)).collect()
    }

    fn name(&self) -> String {
        flumen::paths::name(&self.path)
    }

    /// As GitHub makes them of the headings.
    fn anchors(&self) -> Vec<String> {
        let headings = self.prose.lines().filter(|line| line.starts_with('#')).filter_map(|line| line.split_once("# "));
        let is_kept = |sign: &char| sign.is_alphanumeric() || "-_".contains(*sign);
        headings.map(|(_, title)| title.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()).collect()
    }

    /// Those within the project.
    fn links(&self) -> Vec<String> {
        let without_code = Regex::new("`[^`\n]*`").unwrap().replace_all(&self.prose, "");
        let link = Regex::new(r"\]\(([^)\s]+)\)").unwrap();
        link.captures_iter(&without_code).map(|found| found[1].to_owned()).filter(|to| !to.contains("://")).collect()
    }
}

/// A reader who follows one page.
struct Reader {
    folder: Folder,
    current: PathBuf,
    /// By the block before, if that was commands.
    printed: Option<String>,
}

impl Reader {
    fn new() -> Self {
        let folder = Folder::new();
        flumen::examples::copy_to(&folder.path("examples")).unwrap();
        Self { current: folder.path(""), folder, printed: None }
    }

    fn follow(&mut self, block: &Block) -> Result<(), String> {
        let printed = self.printed.take().filter(|_| block.follows && (block.has("text") || block.has("json")));
        if let Some(name) = block.value("file").or(block.value("append")) {
            let old = if block.value("append").is_some() { self.read(name)? + "\n" } else { String::new() };
            self.write(name, &(old + &*block.text))?;
            if name.ends_with(".flumen") {
                self.flumen(&["check", name], i32::from(block.has("broken")))?;
            }
        } else if let Some(path) = block.value("from") {
            compare(&format!("…{}…", block.text), &fs::read_to_string(project().join(path)).unwrap_or_default())?;
        } else if let Some(printed) = printed {
            compare(&block.text, &printed)?;
        } else if block.has("sh") {
            let script = block.text.replace("\\\n", " ");
            let lines: Vec<&str> = script.lines().filter(|line| !words(line).is_empty()).collect();
            let code = |at: usize| i32::from(block.has("fails") && at + 1 == lines.len());
            let printed = lines.iter().enumerate().map(|(at, line)| self.command(line, code(at)));
            self.printed = Some(printed.collect::<Result<_, _>>()?);
        } else if block.has("toml") {
            load(block, &self.folder)?;
        } else if block.has("json") {
            serde_json::from_str::<serde_json::Value>(&block.text).map_err(|error| error.to_string())?;
        }
        Ok(())
    }

    /// Gives what it has printed.
    fn command(&mut self, line: &str, code: i32) -> Result<String, String> {
        let line = line.replace("cargo run -- ", "flumen ");
        if NOT_RUN.iter().any(|(start, _reason)| line.starts_with(start)) {
            return Ok(String::new());
        }
        let words = words(&line);
        if words.iter().any(|word| Path::new(word).has_root()) {
            return Err(format!("`{line}` would leave its folder."));
        }
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["flumen", ref arguments @ .., ">", name] => {
                let (out, err) = self.flumen(arguments, code)?;
                self.write(name, &out).map(|()| err)
            }
            ["flumen", ref arguments @ ..] => self.flumen(arguments, code).map(|(out, err)| out + &*err),
            ["cat", name] => self.read(name),
            ["mkdir", "-p", name] => {
                fs::create_dir_all(self.current.join(name)).unwrap();
                Ok(String::new())
            }
            ["cd", name] => {
                self.current.push(name);
                Ok(String::new())
            }
            _ => Err(format!("`{line}` cannot be run. Give the reason in NOT_RUN.")),
        }
    }

    fn flumen(&self, arguments: &[&str], code: i32) -> Result<(String, String), String> {
        let output = self.folder.command(arguments).current_dir(&self.current).output();
        let output = output.map_err(|error| error.to_string())?;
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        match output.status.code() == Some(code) {
            true => Ok((out, err)),
            false => {
                Err(format!("flumen {arguments:?} should exit with {code}. It has {}:\n{out}{err}", output.status))
            }
        }
    }

    fn read(&self, name: &str) -> Result<String, String> {
        fs::read_to_string(self.current.join(name)).map_err(|error| format!("{name}: {error}"))
    }

    fn write(&self, name: &str, text: &str) -> Result<(), String> {
        flumen::replacing::replace(&self.current.join(name), text.as_bytes())
            .map_err(|error| format!("{name}: {error}"))
    }
}

/// As a shell cuts a line that has only quotes and a comment.
fn words(line: &str) -> Vec<String> {
    let word = Regex::new(r#"(?:'[^']*'|"[^"]*"|[^\s'"])+"#).unwrap();
    let quoted = Regex::new(r#"'([^']*)'|"([^"]*)""#).unwrap();
    let found = word.find_iter(line).map(|found| found.as_str()).take_while(|word| !word.starts_with('#'));
    found.map(|word| quoted.replace_all(word, "$1$2").into_owned()).collect()
}

fn compare(shown: &str, real: &str) -> Result<(), String> {
    let trimmed = |text: &str| text.trim_end().lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let pieces: Vec<String> = trimmed(shown).replace("\n…", "…").split('…').map(regex::escape).collect();
    let pattern = Regex::new(&format!("(?s)^{}$", pieces.join(".*"))).unwrap();
    if pattern.is_match(&trimmed(real)) { Ok(()) } else { Err(format!("It shows:\n{shown}But it is:\n{real}")) }
}

/// Loads TOML that is no whole package, beside the files that its page has made.
fn load(block: &Block, beside: &Folder) -> Result<(), String> {
    let (text, rows) = (&block.text, table("rows", "region,born\nEU,1990-05-01"));
    if block.has("state") {
        let folder = Folder::with(&[rows, node("numbered", "sequence", "input = 'rows'")]);
        return folder.file(&format!("{PACKAGE}.state"), text).preview("numbered").map(drop);
    }
    if block.has("policy") {
        let settings = "input = 'rows'; policy_file = 'policy.toml'; role = 'analyst'; purpose = 'forecast'; \
                        classes = { born = 'birth' }";
        let folder = Folder::with(&[rows, node("seen", "access_policy", settings)]);
        return folder.file("policy.toml", text).preview("seen").map(drop);
    }
    let start = block.value("kind").map(|kind| node("shown", kind, "input = 'rows'")).unwrap_or_default();
    let format = if text.starts_with("format =") { "" } else { "format = 1\n" };
    let package = format!("{format}{start}{text}");
    flumen::package::Document::parse(&package).map_err(|problem| shown(&[problem]))?;
    let mut problems = beside.clone().file(PACKAGE, package).plan().problems;
    problems.retain(|problem| !LEFT_OUT.iter().any(|words| problem.message.contains(words)));
    if problems.is_empty() { Ok(()) } else { Err(shown(&problems)) }
}

/// The first block that is wrong.
fn fault_in(page: &Page) -> Option<String> {
    let mut reader = Reader::new();
    let mut fault = |block: &Block| Some(format!("{}:{}: {}", page.name(), block.line, reader.follow(block).err()?));
    page.blocks.iter().find_map(&mut fault)
}

#[test]
fn every_page_works_as_it_shows() {
    let pages = Page::all();
    let faults: Vec<String> =
        pages.iter().filter(|page| !GENERATED.contains(&&*page.name())).filter_map(fault_in).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn a_page_that_is_wrong_is_found_out() {
    let fault = |text: &str| fault_in(&Page::read(&Folder::new().file("page.md", text).path("page.md")));
    assert_eq!(fault("```sh\nflumen eval '1 + 1'  # sums\n```\n\n```text\n2\n```"), None);
    for (text, words) in [
        ("```sh\nflumen eval '1 + 1'\n```\n\n```text\n3\n```", "page.md:5: It shows"),
        ("```sh\nflumen run missing.flumen\n```", "should exit with 0"),
        ("```sh fails\nflumen eval 1\n```", "should exit with 1"),
        ("```sh\nmake\n```", "NOT_RUN"),
        ("```toml kind=filter\nconditon = 'a'\n```", "conditon"),
        ("```toml file=a.flumen\nformat = 1\n[nodes.a]\nkind = 'read_csv'\npath = 'a.csv'\n```", "a.csv"),
        ("```toml state\nsequences =\n```", "state"),
        ("```rust from=src/main.rs\nfn mane()\n```", "It shows"),
    ] {
        assert_mentions(&fault(text).unwrap_or_default(), &[words]);
    }
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in page.links() {
            let (file, anchor) = link.split_once('#').map_or((&*link, None), |(file, anchor)| (file, Some(anchor)));
            let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            if !target.exists() || anchor.is_some_and(|own| !Page::read(&target).anchors().contains(&own.into())) {
                broken.push(format!("{}: {link}", page.name()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_readme_leads_to_every_page_and_counts_the_kinds() {
    let readme = Page::read(&project().join("README.md"));
    let linked: Vec<PathBuf> = readme.links().iter().map(|link| project().join(link)).collect();
    for page in Page::all().iter().filter(|page| page.path != readme.path) {
        assert!(linked.contains(&page.path), "{}", page.name());
    }
    assert_mentions(&readme.prose, &[&format!("{} kinds", flumen::nodes::catalogue().len())]);
}

#[test]
fn every_command_and_option_is_described() {
    let (page, folder) = (Page::read(&project().join("docs/commands.md")).prose, Folder::new());
    let help = folder.flumen(&["--help"]).out;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<&str> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"run"), "{help}");
    let option = Regex::new(r"--[a-z-]+").unwrap();
    for command in commands.into_iter().filter(|command| *command != "help") {
        assert_mentions(&page, &[&format!("`flumen {command} ")]);
        let help = folder.flumen(&[command, "--help"]).out;
        assert_mentions(&page, &option.find_iter(&help).map(|found| found.as_str()).collect::<Vec<_>>());
    }
}

#[test]
fn the_architecture_names_every_module_and_no_file_that_is_gone() {
    let page = Page::read(&project().join("ARCHITECTURE.md")).prose;
    for entry in fs::read_dir(project().join("src")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(["lib.rs", "main.rs"].contains(&&*name) || page.contains(&format!("`{name}")), "{name}");
    }
    let root = glob::Pattern::escape(project().to_str().unwrap());
    let below = |folder| glob::glob(&format!("{root}/{folder}/**/*")).unwrap().flatten();
    let files: Vec<PathBuf> = ["src", "tests"].into_iter().flat_map(below).collect();
    for found in Regex::new(r"`([\w/]+(?:\.rs|/))`").unwrap().captures_iter(&page) {
        assert!(files.iter().any(|file| file.ancestors().any(|own| own.ends_with(&found[1]))), "{}", &found[1]);
    }
}
