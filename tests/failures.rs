//! Runs that are killed, interrupted or refused: targets stay whole, nothing is left behind, and the message says why.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::fs::{FlockOperation, fcntl_lock};

use crate::databases::{Base, Via, on_db};
use crate::support::*;

const RUN: [&str; 2] = ["run", PACKAGE];
/// It deals with what an earlier run has left, and then fails, so that it hides nothing of that.
const FAILING_RUN: [&str; 4] = ["run", PACKAGE, "--set", "most=0"];
const TARGETS: [&str; 4] = ["a.csv", "linked.csv", "new/deep/b.csv", "sub/c.csv"];

type Files = BTreeMap<String, String>;
/// Something to do to a file, and what a run then says.
type Mishap<T> = (fn(&T), &'static str);

/// Its targets: one that is there, one with a second name, one in a new folder, one in another folder, a counter, and a
/// file that is moved.
fn several_targets() -> Folder {
    let writer = |(at, path)| node(&format!("out_{at}"), "write_csv", &format!("input = 'checked'; path = '{path}'"));
    let mut parts: Vec<String> = TARGETS.into_iter().enumerate().map(writer).collect();
    parts.extend([
        "[parameters]\nmost = 9\n".to_owned(),
        table("rows", "word\nfresh"),
        node("numbered", "sequence", "input = 'rows'"),
        node("checked", "assert", "input = 'numbered'; conditions = ['key <= @most']"),
        node("moved", "file_task", "operation = 'move'; path = 'inbox/*'; folder = 'sub'; on_no_files = 'allow'"),
    ]);
    let folder = Folder::with(&parts)
        .file("inbox/m.txt", "moved")
        .file("a.csv", "old a")
        .file("linked.csv", "old")
        .file("sub/c.csv", "old c");
    fs::hard_link(folder.path("linked.csv"), folder.path("other_name.csv")).unwrap();
    folder
}

/// Every file and folder in it, hidden or not.
fn files(folder: &Folder) -> Files {
    fn add(root: &Path, path: &Path, files: &mut Files) {
        let name = path.strip_prefix(root).unwrap().display().to_string();
        files.insert(name, fs::read_to_string(path).unwrap_or_default());
        fs::read_dir(path).into_iter().flatten().for_each(|entry| add(root, &entry.unwrap().path(), files));
    }
    let mut files = Files::new();
    add(&folder.path(""), &folder.path(""), &mut files);
    files
}

fn before_and_after() -> [Files; 2] {
    let folder = several_targets();
    let before = files(&folder);
    assert_eq!(folder.flumen(&RUN).code, 0);
    [before, files(&folder)]
}

/// Checks a folder whose run was cut off, before and after the next one. Returns what that one said.
#[track_caller]
fn assert_recovers(folder: &Folder, states: &[Files; 2], when: &str) -> String {
    let left = files(folder);
    for target in TARGETS {
        assert!(states.iter().any(|state| state.get(target) == left.get(target)), "{when}: {target} is torn: {left:?}");
    }
    assert!(left.contains_key("inbox/m.txt") || left.contains_key("sub/m.txt"), "{when}: a file is lost: {left:?}");
    let said = folder.flumen(&FAILING_RUN).err;
    assert!(states.contains(&files(folder)), "{when}: {:#?}\n{said}", files(folder));
    said
}

fn start(mut command: Command) -> Child {
    command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

fn finish(child: Child) -> Outcome {
    let output = child.wait_with_output().unwrap();
    Outcome {
        code: output.status.code().unwrap_or(-1),
        out: String::new(),
        err: String::from_utf8(output.stderr).unwrap(),
    }
}

fn signal(child: &Child, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap().success());
}

/// Waits until a file whose name has this end lies in the folder.
fn wait_for(end: &str, folder: &Folder, child: &mut Child) {
    while !folder.names().iter().any(|name| name.ends_with(end)) {
        assert!(child.try_wait().unwrap().is_none(), "the run has ended");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// A run that has written all its drafts. It waits to advance its counter, and so to commit, until the lock is dropped.
fn held_up(folder: &Folder) -> (Child, File) {
    let lock = File::open(folder.path("")).unwrap();
    lock.lock().unwrap();
    let mut child = start(folder.command(&RUN));
    wait_for("commit.lock", folder, &mut child);
    (child, lock)
}

/// Runs the package through another program, which is given its command line last.
fn wrapped(folder: &Folder, wrapper: &[&str]) -> Outcome {
    let mut command = Command::new(wrapper[0]);
    command.args(&wrapper[1..]).arg(PROGRAM).args(RUN).current_dir(folder.path("")).stdin(Stdio::null());
    command.env(flumen::paths::HOME_VARIABLE, env!("CARGO_TARGET_TMPDIR"));
    finish(start(command))
}

#[test]
fn the_next_run_clears_up_after_a_killed_one() {
    let (folder, states) = (several_targets(), before_and_after());
    let (mut child, lock) = held_up(&folder);
    child.kill().and_then(|()| child.wait()).unwrap();
    drop(lock);
    assert_mentions(&assert_recovers(&folder, &states, "killed"), &["An earlier run was cut off before it changed"]);
    assert_eq!(files(&folder), states[0]);
}

#[test]
fn an_interrupted_run_clears_up_by_itself() {
    for name in ["INT", "TERM", "HUP"] {
        let folder = several_targets();
        let (before, (child, _lock)) = (files(&folder), held_up(&folder));
        signal(&child, name);
        let outcome = finish(child);
        assert_mentions(&outcome.err, &["The run was stopped. No file was changed."]);
        assert_eq!((outcome.code, files(&folder)), (1, before));
    }
}

/// Makes one system call after another fail, until a run no longer comes to it.
fn at_every_call(fresh: fn() -> Folder, calls: &[&str], fault: &str, check: impl Fn(&Folder, Outcome, &str)) {
    let log = tempfile::NamedTempFile::new().unwrap();
    for (call, log) in calls.iter().map(|call| (call, log.path().to_str().unwrap())) {
        for nth in 1.. {
            let (folder, rule) = (fresh(), format!("--inject={call}:{fault}:when={nth}"));
            let outcome = wrapped(&folder, &["strace", "-f", "-o", log, &format!("--trace={call}"), &rule]);
            let trace = fs::read_to_string(log).unwrap();
            if !trace.contains("INJECTED") && !trace.contains("killed by SIGKILL") {
                assert!(nth > 1 && outcome.code == 0, "{rule}: {}", outcome.err);
                break;
            }
            check(&folder, outcome, &rule);
        }
    }
}

const CHANGING_CALLS: [&str; 6] = ["/^open", "/^mkdir", "/^link", "/^rename", "/^f(data)?sync", "/^write"];

#[test]
#[ignore = "needs strace"]
fn traced_a_kill_at_any_call_is_finished_or_undone() {
    let (states, finished) = (before_and_after(), std::cell::Cell::new(0));
    let calls = [&CHANGING_CALLS[..], &["/^unlink", "ftruncate", "flock", "copy_file_range"]].concat();
    at_every_call(several_targets, &calls, "signal=KILL", |folder, _, when| {
        let said = assert_recovers(folder, &states, when);
        finished.update(|count| count + u32::from(said.contains("That is finished now")));
    });
    assert!(finished.get() >= 5);
}

#[test]
#[ignore = "needs strace"]
fn traced_a_full_disk_at_any_call_changes_all_or_nothing() {
    let states = before_and_after();
    at_every_call(several_targets, &CHANGING_CALLS[1..], "error=ENOSPC", |folder, outcome, when| {
        let (left, said) = (files(folder), outcome.err);
        if said.contains("The run failed") {
            // The call that fails may also be the one that prints the reason.
            assert!(said.contains("the disk is full") || when.contains("write"), "{when}: {said}");
            assert_eq!(left, states[0], "{when}: {said}");
        } else if !said.contains("the other names that it had") {
            assert!(states.contains(&left) && (outcome.code != 0 || left == states[1]), "{when}: {left:#?}\n{said}");
        }
    });
}

#[test]
#[ignore = "needs strace"]
fn traced_a_kill_at_any_call_gives_a_database_each_row_once() {
    let fresh = || {
        let base = Base::new(Via::Sqlite);
        base.execute("create table t (n integer); insert into t values (1), (2); create table copy (n integer)")
            .package(&[
                on_db("new", "read_database", "table = 't'; mark = 'n'"),
                on_db("load", "write_database", "input = 'new'; table = 'copy'"),
                node("out", "write_csv", "input = 'new'; path = 'out.csv'"),
            ]);
        base.folder.file("out.csv", "old")
    };
    let in_between = std::cell::Cell::new(0);
    at_every_call(
        fresh,
        &["/^pwrite", "/^rename", "/^f(data)?sync", "/^unlink", "/^write"],
        "signal=KILL",
        |folder, _, when| {
            let base = Base { via: Via::Sqlite, folder: folder.clone(), name: String::new() };
            let (left, said) = (base.ask("select * from copy"), shown(&flumen::engine::recover(&base.path(PACKAGE))));
            match (&*left, &*base.read("out.csv")) {
                ("", "old") | ("1 | 2", "n\n1\n2\n") => {}
                ("1 | 2", "old") if said.contains("Its commit to \"db\" may have taken effect") => {
                    in_between.update(|count| count + 1)
                }
                other => panic!("{when}: {other:?} {said}"),
            }
            base.run();
            assert_eq!(base.ask("select * from copy"), "1 | 2", "{when}");
        },
    );
    assert!(in_between.get() > 0);
}

#[test]
fn a_file_that_outgrows_its_room_fails_the_run_in_any_format() {
    let targets =
        [("write_csv", "a.csv"), ("write_csv", "a.zip"), ("write_parquet", "a.parquet"), ("write_excel", "a.xlsx")];
    for (kind, name) in targets.into_iter().chain([("cache_transform", "a.cache")]) {
        let folder = Folder::with(&[
            node("rows", "number_range", "to = 70000"),
            node("out", kind, &format!("input = 'rows'; path = '{name}'")),
        ])
        .file(name, "");
        let before = files(&folder);
        let outcome = wrapped(&folder, &["sh", "-c", "trap '' XFSZ; ulimit -f 20; exec \"$@\"", "sh"]);
        assert!(outcome.err.starts_with("error:"), "{}", outcome.err);
        assert_mentions(&outcome.err, &[&format!("Cannot write {name}: it would be larger"), "No file was changed"]);
        assert_eq!((outcome.code, files(&folder)), (1, before));
    }
}

#[test]
fn a_read_only_or_locked_target_is_refused_whenever_it_becomes_so() {
    let hindrances: [Mishap<File>; 3] = [
        (|file| file.set_permissions(Permissions::from_mode(0o444)).unwrap(), "it is read-only"),
        (|file| file.lock().unwrap(), "another program has locked it"),
        (|file| fcntl_lock(file, FlockOperation::LockExclusive).unwrap(), "another program has locked it"),
    ];
    for ((hinder, why), is_late) in hindrances.into_iter().flat_map(|own| [(own, false), (own, true)]) {
        let folder = several_targets();
        let (before, running) = (files(&folder), is_late.then(|| held_up(&folder)));
        let target = File::options().write(true).open(folder.path("sub/c.csv")).unwrap();
        hinder(&target);
        let outcome = finish(running.map_or_else(|| start(folder.command(&RUN)), |(child, _lock)| child));
        assert_mentions(&outcome.err, &["out_3", "Cannot write sub/c.csv", why, "No file was changed"]);
        assert_eq!((outcome.code, files(&folder)), (1, before));
    }
}

#[test]
fn large_files_that_change_or_vanish_while_they_are_read_fail_the_run() {
    let rows: String = (0..1_000_000).map(|row| format!("{row},{row:030}\n")).collect();
    let changes: [Mishap<Path>; 3] = [
        (|path| fs::remove_file(path).unwrap(), "it was removed while it was being read"),
        (|path| fs::write(path, "id,code\n").unwrap(), "it changed while it was being read"),
        (
            |path| fs::copy(path, path.with_extension("")).and(fs::rename(path.with_extension(""), path)).unwrap(),
            "changed",
        ),
    ];
    for (change, why) in changes {
        let folder = Folder::with(&[
            node("in", "read_csv", "path = 'in.csv'"),
            node("out", "write_csv", "input = 'in'; path = 'out.csv'"),
        ]);
        let folder = folder.file("in.csv", format!("id,code\n{rows}")).file("out.csv", "old");
        let mut child = start(folder.command(&RUN));
        wait_for(".tmp", &folder, &mut child);
        signal(&child, "STOP");
        change(&folder.path("in.csv"));
        signal(&child, "CONT");
        assert_mentions(&finish(child).err, &["in.csv", why, "No file was changed"]);
        let _ = fs::remove_file(folder.path("in.csv"));
        assert_eq!((folder.read("out.csv"), folder.names()), ("old".into(), vec!["out.csv".into(), PACKAGE.into()]));
    }
}

#[test]
fn a_change_to_a_file_that_the_run_is_about_to_replace_is_not_lost() {
    let folder = several_targets().file("a.csv", "word\nold");
    folder.write(PACKAGE, folder.read(PACKAGE) + &*node("in", "read_csv", "path = 'a.csv'"));
    let (child, lock) = held_up(&folder);
    folder.write("a.csv", "word\nedited");
    drop(lock);
    assert_mentions(&finish(child).err, &["a.csv changed during this run", "No file was changed"]);
    assert_eq!(folder.read("a.csv"), "word\nedited");
}

#[test]
fn of_two_runs_at_once_one_gives_all_the_files() {
    let writer = |at| node(&format!("out_{at}"), "write_csv", &format!("input = 'marked'; path = '{at}.csv'"));
    let mut parts: Vec<String> = (0..20).map(writer).collect();
    parts.extend([
        "[parameters]\nmark = 0\n".to_owned(),
        table("rows", "n\n1"),
        node("marked", "derived_column", "input = 'rows'; columns = [{ name = 'n', expression = '@mark' }]"),
    ]);
    let folder = Folder::with(&parts);
    for _ in 0..5 {
        let runs = ["mark=1", "mark=2", "mark=3"].map(|mark| start(folder.command(&["run", PACKAGE, "--set", mark])));
        runs.map(finish).iter().for_each(|run| assert_eq!(run.code, 0, "{}", run.err));
        assert!((0..20).all(|at| folder.read(&format!("{at}.csv")) == folder.read("0.csv")));
        assert_eq!(folder.names().len(), 21);
    }
}

#[test]
fn a_run_leaves_the_drafts_of_a_living_one_alone() {
    let (folder, states) = (several_targets(), before_and_after());
    let (first, lock) = held_up(&folder);
    let second = start(folder.command(&FAILING_RUN));
    std::thread::sleep(Duration::from_millis(200));
    drop(lock);
    assert_eq!(finish(first).code, 0);
    assert!(!finish(second).err.contains("cut off"));
    assert_eq!(files(&folder), states[1]);
}

#[test]
fn a_replaced_file_keeps_its_permissions_and_links() {
    let folder = several_targets();
    fs::rename(folder.path("a.csv"), folder.path("sub/real.csv")).unwrap();
    symlink("sub/real.csv", folder.path("a.csv")).unwrap();
    let modes = [("sub/real.csv", 0o640), ("linked.csv", 0o604), ("sub/c.csv", 0o775)];
    modes
        .iter()
        .for_each(|(name, mode)| fs::set_permissions(folder.path(name), Permissions::from_mode(*mode)).unwrap());
    // Not every file system has such attributes.
    let is_tagged = xattr::set(folder.path("sub/c.csv"), "user.tag", b"kept").is_ok();
    folder.run();
    let about = |name| fs::metadata(folder.path(name)).unwrap();
    assert_eq!(modes.map(|(name, _)| (name, about(name).mode() & 0o777)), modes);
    assert!(folder.path("a.csv").is_symlink() && about("linked.csv").ino() == about("other_name.csv").ino());
    assert_eq!(["sub/real.csv", "other_name.csv"].map(|name| folder.read(name)), ["word,key\nfresh,1\n"; 2]);
    assert_eq!(xattr::get(folder.path("sub/c.csv"), "user.tag").ok().flatten().is_some(), is_tagged);
}

/// Format 1 of the journal, as a run leaves it that is killed between two renames.
#[test]
fn a_stored_journal_is_finished_if_it_was_decided_and_else_undone() {
    for (decision, wanted) in [("\"forward\"\n", ["new a", "new b"]), ("\"forw", ["old", "old"])] {
        let folder = Folder::with(&[table("rows", "n\n1")]);
        for (name, text) in [("a", "new a"), (".flumen-1-a.old", "old"), ("b", "old"), (".flumen-1-b.tmp", "new b")] {
            folder.write(name, text);
            File::open(folder.path(name)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        }
        let time = r#"{"secs_since_epoch":0,"nanos_since_epoch":0}"#;
        let swap = |name: &str| {
            let [draft, target] = [&format!(".flumen-1-{name}.tmp"), name].map(|name| name.as_bytes().to_vec());
            format!(
                r#"{{"draft":{{"Unix":{draft:?}}},"target":{{"Unix":{target:?}}},"old":[3,{time}],"new":[5,{time}],"has_links":false}}"#
            )
        };
        let swaps = format!("{{\"swaps\":[{},{}]}}", swap("a"), swap("b"));
        folder.write(
            ".flumen-1.journal",
            format!("{{\"format\":1}}\n{{\"folder\":{{\"Unix\":[]}}}}\n{swaps}\n{decision}"),
        );
        assert_mentions(&folder.flumen(&RUN).err, &["An earlier run was cut off", "\"a\"", "\"b\""]);
        assert_eq!(["a", "b"].map(|name| folder.read(name)), wanted);
        assert_eq!(folder.names(), ["a", "b", PACKAGE]);
    }
}

#[test]
fn of_two_runs_that_append_to_an_exported_file_none_loses_its_text() {
    let export = "input = 'rows'; folder = 'new'; columns = [{ data = 'text', path = 'file', if_exists = 'append' }]";
    let folder = Folder::with(&[table("rows", "file,text\nlog.txt,x"), node("out", "export_column", export)]);
    let runs = [(); 8].map(|()| start(folder.command(&RUN))).map(finish);
    runs.iter().filter(|run| run.code != 0).for_each(|run| assert_mentions(&run.err, &["Run again"]));
    assert_eq!(folder.read("new/log.txt").len(), runs.iter().filter(|run| run.code == 0).count());
}

#[test]
#[ignore = "needs strace"]
fn traced_a_shared_counter_gives_no_number_twice_after_a_kill() {
    let numbered = node("numbered", "sequence", "input = 'rows'; counter = 'ids'; file = '../ids.state'");
    let out = node("out", "write_csv", "input = 'numbered'; path = 'out.csv'; header = false; append = true");
    let package = format!("format = 1\n{}{numbered}{out}", table("rows", "x\na"));
    for nth in 1..=2 {
        let folder = Folder::new().file("a/p.flumen", &package).file("b/p.flumen", &package);
        let mut killed = Command::new("strace");
        killed.args(["-f", "--trace=/^rename", &format!("--inject=/^rename:signal=KILL:when={nth}"), PROGRAM, "run"]);
        killed.arg(folder.path("a/p.flumen")).env(flumen::paths::HOME_VARIABLE, env!("CARGO_TARGET_TMPDIR"));
        assert_ne!(finish(start(killed)).code, 0);
        ["b/p.flumen", "a/p.flumen"].iter().for_each(|package| assert_eq!(folder.flumen(&["run", package]).code, 0));
        let wanted = if nth == 1 { ["a,2\n", "a,1\n"] } else { ["a,1\na,3\n", "a,2\n"] };
        assert_eq!(["a/out.csv", "b/out.csv"].map(|name| folder.read(name)), wanted);
    }
}
