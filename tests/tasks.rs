//! Files that are moved, copied and packed, and mail, against a server that the test starts.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flumen::engine::{Control, Session};

use crate::support::*;

fn files(settings: &str, more: &[String]) -> Folder {
    let own = [node("task", "file_task", settings)];
    Folder::with(&[&own, more].concat()).file("in/a.csv", "n\n1\n").file("in/deep/b.csv", "n\n2\n")
}

#[test]
fn later_nodes_see_a_move_which_happens_only_with_the_commit() {
    let reading = |name: &str, path: &str| {
        node(
            name,
            "read_csv",
            &format!("path = '{path}'; after = ['task']; on_no_files = 'allow'; types = {{ n = 'integer' }}"),
        )
    };
    let later = [
        reading("old", "in/*.csv"),
        reading("new", "done/**/*.csv"),
        node("sound", "assert", "input = 'new'; conditions = ['n <= @most']"),
        "[parameters]\nmost = 1\n".to_owned(),
    ];
    let folder = files("operation = 'move'; path = 'in/**/*.csv'; folder = 'done'", &later);
    let date = |name: &str| folder.path(name).metadata().unwrap().modified().unwrap();
    let before = date("in/a.csv");
    assert_eq!((folder.preview("old").unwrap().total_rows, folder.rows("new").as_str()), (0, "n\n1\n2"));
    folder.failure();
    assert_eq!(
        (folder.names(), folder.read("in/a.csv").as_str()),
        (vec!["in".to_owned(), PACKAGE.to_owned()], "n\n1\n")
    );
    assert_eq!(folder.flumen(&["run", PACKAGE, "--set", "most=2"]).code, 0);
    assert_eq!((folder.read("done/deep/b.csv").as_str(), date("done/a.csv")), ("n\n2\n", before));
    assert_eq!(std::fs::read_dir(folder.path("in")).unwrap().count(), 1);
}

#[test]
fn a_file_is_never_moved_onto_itself_or_onto_another() {
    assert_mentions(
        &files("operation = 'move'; path = 'in'; folder = 'in'; if_exists = 'replace'", &[]).failure(),
        &["one of the files themselves"],
    );
    assert_mentions(
        &files("path = 'in/**/*'; folder = 'out'; name = 'x.csv'; if_exists = 'replace'", &[]).failure(),
        &["Two files would become out/x.csv"],
    );
    assert_mentions(
        &files("path = 'in'; folder = 'out'", &[]).file("out/a.csv", "old").failure(),
        &["out/a.csv exists already"],
    );
}

#[test]
fn a_file_that_another_node_writes_meanwhile_is_not_moved() {
    let written = [table("rows", "x\n7"), node("save", "write_csv", "input = 'rows'; path = 'in/./a.csv'")];
    let folder = files("operation = 'move'; path = 'in/a.csv'; folder = 'done'", &written);
    assert_mentions(&folder.failure(), &["put one after the other"]);
    assert_eq!(folder.read("in/a.csv"), "n\n1\n");
}

#[test]
fn what_the_run_has_written_can_be_packed_and_left_out() {
    let written = [table("rows", "x\n7"), node("save", "write_csv", "input = 'rows'; path = 'in/new.csv'")];
    let folder = files(
        "operation = 'archive'; path = 'in/**/*'; archive = 'all.zip'; keep_originals = false; after = ['save']",
        &written,
    );
    folder.run();
    let mut zip = zip::ZipArchive::new(std::fs::File::open(folder.path("all.zip")).unwrap()).unwrap();
    let content =
        ["a.csv", "deep/b.csv", "new.csv"].map(|name| std::io::read_to_string(zip.by_name(name).unwrap()).unwrap());
    assert_eq!(content, ["n\n1\n", "n\n2\n", "x\n7\n"]);
    assert!(["in/a.csv", "in/new.csv"].iter().all(|name| !folder.path(name).exists()));
}

/// Takes any mail, and keeps all that it is told.
struct Mailbox {
    port: u16,
    heard: Arc<Mutex<String>>,
}

impl Mailbox {
    /// `at_end` is asked when a mail is whole, and its answer is kept too.
    fn start(at_end: impl Fn() -> String + Send + 'static) -> Self {
        let (listener, heard) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<String>>::default());
        let own = Self { port: listener.local_addr().unwrap().port(), heard: heard.clone() };
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|client| drop(Self::serve(client, &heard, &at_end)))
        });
        own
    }

    fn serve(mut client: TcpStream, heard: &Mutex<String>, at_end: &dyn Fn() -> String) -> std::io::Result<()> {
        client.write_all(b"220 here\r\n")?;
        let mut is_in_mail = false;
        for line in BufReader::new(client.try_clone()?.take(1 << 24)).lines() {
            let line = line?;
            *heard.lock().unwrap() += &format!("{line}\n{}", if line == "." { at_end() } else { String::new() });
            let answer = match line.split(' ').next().unwrap_or_default() {
                "." => "250 taken",
                _ if is_in_mail => continue,
                "EHLO" => "250-here\r\n250 AUTH PLAIN",
                "AUTH" => "235 welcome",
                "DATA" => "354 go on",
                "QUIT" => "221 bye",
                _ if line.contains("nobody@") => "550 no such user",
                _ => "250 ok",
            };
            is_in_mail = line == "DATA";
            client.write_all(format!("{answer}\r\n").as_bytes())?;
        }
        Ok(())
    }

    fn node(&self, name: &str, settings: &str) -> String {
        let server =
            format!("server = '127.0.0.1'; port = {}; from = 'Flumen <f@example.org>'; subject = '{name}'", self.port);
        let defaults = ["to = 'ana@example.org'", "security = 'none'"]
            .into_iter()
            .filter(|own| !settings.contains(own.split('\'').next().unwrap()));
        node(name, "send_mail", &defaults.chain([&*server, settings]).collect::<Vec<_>>().join("; "))
    }

    fn take(&self) -> String {
        std::mem::take(&mut self.heard.lock().unwrap())
    }
}

fn reporting(folder: Folder, mails: &[String]) -> Folder {
    let own = [
        "[parameters]\nmost = 1\nnote = \"a\\r\\nBcc: x@example.org\"\n".to_owned(),
        table("rows", "n\n1"),
        node("sound", "assert", "input = 'rows'; conditions = ['n <= @most']"),
        node("save", "write_csv", "input = 'sound'; path = 'out.csv'"),
    ];
    folder.file(PACKAGE, crate::nesting::package(&[mails, &own].concat())).file("out.csv", "old")
}

#[test]
fn a_mail_leaves_after_the_commit_with_the_new_file() {
    let folder = Folder::new();
    let watched = folder.clone();
    let mailbox = Mailbox::start(move || format!("on disk: {}", watched.read("out.csv")));
    let settings = "to = 'ana@example.org;Bo <bo@example.org>'; cc = 'cy@example.org'; bcc = 'di@example.org'; body = 'Here it is.'; \
                    attachments = ['*.csv']; important = true; user = 'me'; password_env = 'MAIL_PASSWORD'; expressions = { subject = '@note' }";
    let folder = reporting(folder, &[mailbox.node("mail", settings)]);
    assert_mentions(&folder.problems(), &["Set the environment variable MAIL_PASSWORD"]);
    assert_mentions(&folder.rows("mail"), &["Here it is.,out.csv"]);
    assert_mentions(
        &folder.preview_in(&Session::default(), "mail", None, &Control::default()).unwrap_err(),
        &["once you trust"],
    );
    assert_mentions(&folder.failure(), &["MAIL_PASSWORD"]);
    assert_eq!((mailbox.take(), folder.read("out.csv")), (String::new(), "old".to_owned()));
    let output = folder.command(&["run", PACKAGE]).env("MAIL_PASSWORD", "hush").output().unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("hush"));
    let heard = mailbox.take();
    let (sign_in, attached) = (BASE64_STANDARD.encode("\0me\0hush"), BASE64_STANDARD.encode("n\n1\n"));
    assert_mentions(
        &heard,
        &[&sign_in, &attached, "filename=\"out.csv\"", "Here it is.", "Importance: high", "Cc: cy@", "on disk: n\n1\n"],
    );
    assert_mentions(&heard, &["FROM:<f@", "TO:<ana@", "TO:<bo@", "TO:<di@", "Subject: a  Bcc: x@example.org\n"]);
    assert!(!heard.contains("\nBcc") && !heard.contains("TO:<x@"), "{heard}");
}

#[test]
fn each_mail_is_sent_once_on_its_own_occasion() {
    let mailbox = Mailbox::start(String::new);
    let mails = [
        mailbox.node("good", ""),
        mailbox.node("failed", "send = 'failed'; attachments = ['absent.log']"),
        mailbox.node("always", "send = 'always'; quote_failure = false"),
        mailbox.node("branch", "after = [{ node = 'save', on = 'failure' }]; quote_failure = false"),
    ];
    let folder = reporting(Folder::new(), &mails);
    let run = |most: &str| {
        let (code, heard) = (folder.flumen(&["run", PACKAGE, "--set", most]).code, mailbox.take());
        let subjects: Vec<&str> = heard.lines().filter_map(|line| line.strip_prefix("Subject: ")).collect();
        (code, subjects.join(" "), heard.matches("has failed in \"sound\"").count())
    };
    assert_eq!(run("most=0"), (1, "always failed branch".to_owned(), 1));
    assert_eq!(run("most=1"), (0, "good always".to_owned(), 0));
}

#[test]
fn a_mail_that_cannot_leave_fails_the_run_and_says_what_stays() {
    let mailbox = Mailbox::start(String::new);
    let said =
        |settings: &str| reporting(Folder::new(), &[mailbox.node("mail", settings)]).flumen(&["run", PACKAGE]).err;
    assert_mentions(
        &said("to = 'nobody@example.org'"),
        &["not sent through 127.0.0.1", "no such user", "What it committed to 1 file stays"],
    );
    assert_mentions(&said("to = 'ana at example'"), &["property to", "No file was changed"]);
    assert_mentions(&said("attachments = ['absent.csv']"), &["absent.csv", "No file was changed"]);
    mailbox.take();
    assert_mentions(&said("security = 'starttls'"), &["not sent", "STARTTLS"]);
    assert!(!mailbox.take().contains("MAIL FROM"));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = Mailbox { port: listener.local_addr().unwrap().port(), heard: Arc::default() };
    assert_mentions(&reporting(Folder::new(), &[silent.node("mail", "timeout = 1")]).failure(), &["not sent"]);
}
