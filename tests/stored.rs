//! What outlasts a run besides its targets: counters, caches and exported files.

use std::fs;

use flumen::engine::{self, Control, Session, Status};

use crate::support::*;

fn keeps_everything(last: &str) -> Folder {
    Folder::with(&[
        table("rows", "file,text\na.txt,A\nsub/b.txt,B"),
        node("numbered", "sequence", "input = 'rows'"),
        node("cached", "cache_transform", "input = 'numbered'; path = 'caches/rows.cache'"),
        node(
            "saved",
            "export_column",
            "input = 'cached'; folder = 'out'; columns = [{ data = 'text', path = 'file' }]",
        ),
        node("kept", "lookup", "input = 'saved'; reference = 'rows'; on = ['file']; cache_file = 'kept.cache'"),
        node("last", "assert", &format!("input = 'kept'; {last}; after = ['saved']")),
    ])
}

#[test]
fn a_failed_run_and_a_preview_leave_no_counter_cache_or_file() {
    for rule in ["max_rows = 1", "conditions = ['key < 2']"] {
        let folder = keeps_everything(rule);
        folder.failure();
        assert_eq!(folder.names(), [PACKAGE]);
    }
    let folder = keeps_everything("max_rows = 2");
    assert_eq!(folder.rows("last"), "file,text,key,text_2\na.txt,A,1,A\nsub/b.txt,B,2,B");
    assert_eq!(folder.names(), [PACKAGE]);
    folder.run();
    assert_eq!(folder.names(), ["caches", "kept.cache", "out", PACKAGE, "test.flumen.state"]);
    assert_eq!(folder.read("out/sub/b.txt"), "B");
}

/// Each package runs until it succeeds.
fn run_at_once(folder: &Folder, names: &[&str]) {
    std::thread::scope(|scope| {
        for name in names {
            scope.spawn(move || {
                let run = || folder.flumen(&["run", &format!("{name}.flumen")]);
                std::iter::repeat_with(run)
                    .take_while(|run| run.code != 0)
                    .for_each(|run| assert_mentions(&run.err, &["Run again"]));
            });
        }
    });
}

#[test]
fn runs_at_the_same_time_never_give_a_number_twice() {
    let package = |name: &str| {
        let numbered = node("numbered", "sequence", "input = 'rows'; counter = 'ids'; file = 'ids.state'");
        let saved = node("saved", "write_csv", &format!("input = 'numbered'; header = false; path = '{name}.csv'"));
        format!("format = 1\n{}{numbered}{saved}", table("rows", "x\na"))
    };
    let (folder, names) = (Folder::new(), ["a", "b", "c", "d"]);
    names.iter().for_each(|name| folder.write(&format!("{name}.flumen"), package(name)));
    run_at_once(&folder, &names);
    let mut given = names.map(|name| folder.read(&format!("{name}.csv")));
    given.sort();
    assert_eq!(given, ["a,1\n", "a,2\n", "a,3\n", "a,4\n"]);
}

#[test]
fn two_sequences_cannot_share_a_counter_within_a_package() {
    let sequence = |name| node(name, "sequence", "input = 'rows'; counter = 'ids'");
    assert_mentions(
        &Folder::with(&[table("rows", "x\n1"), sequence("a"), sequence("b")]).problems(),
        &["\"a\" uses this counter too"],
    );
}

#[test]
fn counters_and_parameters_share_the_state_file() {
    let folder = Folder::with(&[
        "[parameters]\nlast = 0\n".into(),
        table("rows", "x\n5"),
        node("numbered", "sequence", "input = 'rows'"),
        node(
            "marked",
            "derived_column",
            "input = 'numbered'; columns = [{ name = 'm', expression = 'SETVARIABLE(@last, key * 10)' }]",
        ),
    ])
    .file("test.flumen.state", "format = 1\n\n[parameters]\nlast = \"7\"\n");
    let session = Session::default();
    let key = || csv(&folder.preview_in(&session, "numbered", Some(10), &Control::default()).unwrap().table);
    assert_eq!(key(), "x,key\n5,1");
    folder.run();
    assert_eq!(key(), "x,key\n5,2");
    assert_eq!(
        folder.read("test.flumen.state"),
        "format = 1\n\n[parameters]\nlast = \"10\"\n\n[sequences]\nnumbered = \"1\"\n"
    );
}

#[test]
fn a_cache_gives_another_package_the_same_values_and_types() {
    let rows = "k,*,^a$,trimmed,float,flag,day,time,moment,offset,nothing,short,money,bytes,guid,big\n\
        1,007,\"\",1.5,1e300,true,0001-01-01,23:59:59.999999,9999-12-31 23:59:59,2024-01-01 12:00:00+05:30,,ab,1.5,00FF,\
        {00000000-0000-0000-0000-000000000001},18446744073709551615\n2,,,2.25,,,,,,,,,,,,";
    let types =
        "types = { short = 'DT_STR,5,1252', money = 'DT_CY', bytes = 'binary', guid = 'DT_GUID', big = 'DT_UI8' }\n";
    let third = node("third", "derived_column", "input = 'rows'; columns = [{ name = 'part', expression = 'k / 4' }]");
    let folder = Folder::with(&[
        table("rows", rows) + types,
        third,
        node("it", "cache_transform", "input = 'third'; path = 'c'"),
    ]);
    let stored = (folder.rows("it"), folder.preview("it").unwrap().table.schema);
    folder.run();
    let lookup = node("it", "lookup", "input = 'keys'; cache_file = 'c'; on = ['k']");
    folder.write(PACKAGE, format!("format = 1\n{}{lookup}", table("keys", "k\n1\n2")));
    assert_eq!((folder.rows("it"), folder.preview("it").unwrap().table.schema), stored);

    let wired = format!("format = 1\n{}{lookup}reference = 'keys'", table("keys", "k\n1"));
    folder.write("wired.flumen", wired);
    assert_mentions(&folder.flumen(&["run", "wired.flumen"]).err, &["A Cache Transform wrote c."]);

    let mut bytes = fs::read(folder.path("c")).unwrap();
    let version = bytes.windows(10).position(|part| part == b"\"format\":1").unwrap() + 9;
    bytes[version] = b'2';
    folder.write("c", &bytes);
    assert_mentions(&folder.failure(), &["cache format 2, from a newer Flumen"]);
    folder.write("c", &bytes[..version]);
    assert_mentions(&folder.failure(), &["Cannot read c: it is not a cache"]);
}

#[test]
fn a_persistent_cache_stands_in_until_its_definition_changes() {
    let folder = Folder::with(&[
        "[parameters]\nleast = 0\n".into(),
        table("rows", "k\n1"),
        node("file", "read_csv", "path = 'ref.csv'"),
        node("large", "filter", "input = 'file'; condition = 'v > @least'"),
        node("it", "lookup", "input = 'rows'; reference = 'large'; on = ['k']; cache_file = 'ref.cache'"),
        node("saved", "write_csv", "input = 'it'; path = 'out.csv'; header = false"),
    ])
    .file("ref.csv", "k,v\n1,10\n");
    assert_eq!(folder.run().rows("file"), Some(1));
    fs::remove_file(folder.path("ref.csv")).unwrap();
    assert_eq!(folder.run().rows("file"), None);
    assert_eq!((folder.read("out.csv").as_str(), folder.rows("it").as_str()), ("1,10\n", "k,v\n1,10"));
    folder.write("ref.csv", "k,v\n1,20\n");
    assert_eq!(folder.flumen(&["run", PACKAGE, "--set", "least=1"]).code, 0);
    assert_eq!(folder.read("out.csv"), "1,20\n");
}

#[cfg(unix)]
#[test]
fn no_path_in_the_data_leads_out_of_the_folder() {
    use std::os::unix::fs::symlink;
    let folder = Folder::new().file("secret.txt", "secret").file("docs/own.txt", "own").file("docs2/x.txt", "secret");
    let links = [
        ("up", ".."),
        ("file", "../secret.txt"),
        ("new", "../new.txt"),
        ("twice", "new"),
        ("through", "up/new.txt"),
        ("round", "round"),
    ];
    links.into_iter().for_each(|(name, to)| symlink(to, folder.path("docs").join(name)).unwrap());
    let absolute = folder.path("secret.txt").display().to_string();
    let outside = [
        "../secret.txt",
        "..\\secret.txt",
        "a/../../secret.txt",
        "../docs2/x.txt",
        &absolute,
        "//server/share/x",
        "C:\\x.txt",
        "up/secret.txt",
        "file",
        "new",
        "twice",
        "through",
        "round",
        ".",
        "..",
        "a/",
        &format!("new/{}", "x".repeat(300)),
    ];
    let rows = table("rows", &format!("path,text\n{},x\nup/docs/own.txt,mine", outside.join(",x\n")));
    let import = node(
        "read",
        "import_column",
        "input = 'rows'; folder = 'docs'; columns = [{ path = 'path' }]; on_error = 'redirect'",
    );
    let columns = "columns = [{ data = 'text', path = 'path', if_exists = 'replace' }]";
    let export =
        node("wrote", "export_column", &format!("input = 'rows'; folder = 'docs'; {columns}; on_error = 'redirect'"));
    folder.write(PACKAGE, format!("format = 1\n{rows}{import}{export}"));
    assert_eq!(folder.rows("read"), "path,text,content\nup/docs/own.txt,mine,own");
    assert_eq!(folder.run().rows("wrote.errors"), Some(outside.len() as u64));
    assert_eq!(folder.names(), ["docs", "docs2", "secret.txt", PACKAGE]);
    assert_eq!(
        [folder.read("secret.txt"), folder.read("docs2/x.txt"), folder.read("docs/own.txt")],
        ["secret", "secret", "mine"]
    );
}

#[test]
fn an_exported_file_cannot_take_the_place_of_another_target() {
    let folder = Folder::with(&[
        table("rows", "file,text\nout.csv,A"),
        node("exported", "export_column", "input = 'rows'; folder = '.'; columns = [{ data = 'text', path = 'file' }]"),
        node("saved", "write_csv", "input = 'rows'; path = 'out.csv'"),
    ]);
    let report = engine::run(&folder.plan(), &Control::default());
    assert_eq!(report.status, Status::Failed);
    assert_mentions(&shown(&report.messages), &["\"saved\" writes ./out.csv too"]);
    assert_eq!(folder.names(), [PACKAGE]);
}

fn keyed(source: &str, member: &str) -> String {
    let columns = "columns = [{ column = 'key', generated = true }]";
    let settings = format!(
        "input = 'rows'; reference = '{source}'; on = ['k']; dynamic = true; {columns}; cache_file = 'k.cache'"
    );
    let again = node("again", "lookup", "input = 'it'; on = ['k']; cache_file = 'k.cache'");
    let saved = node("saved", "write_csv", &format!("input = 'again'; header = false; path = '{member}.csv'"));
    let parts = [
        table("rows", &format!("k\n{member}")),
        table(source, "key,k\n1,z"),
        node("it", "lookup", &settings),
        again,
        saved,
    ];
    format!("format = 1\n{}", parts.concat())
}

#[test]
fn a_dynamic_cache_never_gives_a_key_twice() {
    let (folder, names) = (Folder::new(), ["a", "b", "c"]);
    names.iter().for_each(|name| folder.write(&format!("{name}.flumen"), keyed("known", name)));
    run_at_once(&folder, &names);
    let mut keys = names.map(|name| folder.read(&format!("{name}.csv"))[2..].to_owned());
    keys.sort();
    assert_eq!(keys, ["2,1,2\n", "3,1,3\n", "4,1,4\n"]);
    folder.write(PACKAGE, keyed("renamed", "d"));
    assert_mentions(&folder.failure(), &["k.cache holds what earlier runs inserted"]);
}

#[test]
fn a_later_node_finds_the_files_that_an_earlier_one_exports() {
    let export = |name, input| {
        let columns = "columns = [{ data = 'text', path = 'file', if_exists = 'append' }]";
        node(name, "export_column", &format!("input = '{input}'; folder = 'd'; {columns}"))
    };
    let folder = Folder::with(&[
        table("rows", "file,text\na.txt,+"),
        export("first", "rows"),
        export("second", "first"),
        node("between", "multicast", "input = 'second'"),
        node("it", "import_column", "input = 'rows'; folder = 'd'; columns = [{ path = 'file' }]; after = ['between']"),
        node("saved", "write_csv", "input = 'it'; path = 'out.csv'"),
    ])
    .file("d/a.txt", "old");
    assert_eq!(folder.rows("it"), "file,text,content\na.txt,+,old++");
    folder.run();
    assert_eq!([folder.read("out.csv"), folder.read("d/a.txt")], ["file,text,content\na.txt,+,old++\n", "old++"]);
}
