//! Credentials, redirects, retries and limits, which all kinds that call a service share.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use flumen::engine::{Control, Session};

use super::server::{Server, answer, with_header};
use super::{calling, numbers};
use crate::support::*;

const SECRET: &str = "s3/cr+et";
const BEARER: &str = "authentication = 'bearer'; secret_env = 'TEST_TOKEN'";

/// All that a run with the secret says, and its report.
fn run_with_secret(folder: &Folder) -> String {
    let output =
        folder.command(&["run", PACKAGE, "--report", "report.json"]).env("TEST_TOKEN", format!("{SECRET}\n")).output();
    String::from_utf8(output.unwrap().stderr).unwrap() + &*folder.read("report.json")
}

#[test]
fn a_secret_reaches_the_service_and_no_message() {
    let server =
        Server::start(|seen| answer(401, [seen.header("Authorization"), seen.header("X-Key"), &seen.url].concat()));
    let ways =
        ["'basic'; user = 'ana'", "'bearer'", "'key_header'; key_name = 'X-Key'", "'key_query'; key_name = 'key'"];
    for way in ways {
        let folder = calling(
            &server,
            "http_request",
            "id\n1",
            &format!("url = 'SERVER/?a=1'; secret_env = 'TEST_TOKEN'; authentication = {way}"),
        );
        assert_mentions(&folder.problems(), &["warning", "Set the environment variable TEST_TOKEN"]);
        let said = run_with_secret(&folder);
        assert!(
            said.contains("401 Unauthorized") && said.contains("***") && !said.contains("s3") && !said.contains("YW5h"),
            "{said}"
        );
    }
    let seen = server.seen();
    let sent =
        [seen[0].header("Authorization"), seen[1].header("Authorization"), seen[2].header("X-Key"), &seen[3].url];
    assert_eq!(sent, ["Basic YW5hOnMzL2NyK2V0", "Bearer s3/cr+et", SECRET, "/?a=1&key=s3%2Fcr%2Bet"]);
}

#[test]
fn no_credential_follows_a_redirect_or_a_link_to_another_site() {
    let other = Server::start(|seen| answer(200, format!("[{}]", seen.number)));
    let away = other.address.clone();
    let home = Server::start(move |seen| match &*seen.url {
        "/moved" => with_header(answer(302, ""), "Location", "/away"),
        "/away" => with_header(answer(307, ""), "Location", &away),
        _ => with_header(answer(200, "[9]"), "Link", &format!("<{away}>; rel=next")),
    });
    for path in ["moved", "linked"] {
        let headers = "headers = [{ name = 'X-Test', value = 'own' }, { name = 'Accept', value = 'a/b' }]";
        let settings = format!("url = '{}/{path}'; paging = 'link_header'; {BEARER}; {headers}", home.address);
        assert_mentions(&run_with_secret(&Folder::with(&[node("it", "read_http", &settings)])), &["succeeded"]);
    }
    let headers = |server: &Server| -> Vec<String> {
        server
            .seen()
            .iter()
            .map(|seen| ["Authorization", "X-Test", "Accept"].map(|name| seen.header(name)).join(","))
            .collect()
    };
    assert_eq!(headers(&home), ["Bearer s3/cr+et,own,a/b"; 3]);
    assert_eq!(headers(&other), [",,a/b"; 2]);
    for path in ["moved", "away"] {
        let failure = calling(&home, "write_http", "id\n1", &format!("url = 'SERVER/{path}'")).failure();
        assert_mentions(&failure, &["The redirect was not followed"]);
    }
    assert_eq!(other.seen().len(), 2);
}

#[test]
fn redirects_without_end_are_cut_off() {
    let server = Server::start(|_| with_header(answer(301, ""), "Location", "/again"));
    assert_mentions(
        &calling(&server, "http_request", "id\n1", "url = 'SERVER/'").failure(),
        &["redirects more than 10 times"],
    );
}

#[test]
fn a_read_is_tried_again_after_the_pause_that_the_service_names() {
    let server = Server::start(|seen| match seen.number {
        0 => with_header(answer(429, ""), "Retry-After", "1"),
        1 => with_header(answer(503, ""), "Retry-After", "Sun, 06 Nov 1994 08:49:37 GMT"),
        2 => answer(200, "ok"),
        3 => with_header(answer(429, ""), "Retry-After", "86400"),
        _ => answer(500, ""),
    });
    let folder = |settings: &str| calling(&server, "http_request", "id\n1", &format!("url = 'SERVER/'; {settings}"));
    assert_eq!(folder("").rows("it"), "id,status,body\n1,200,ok");
    assert!(server.seen()[1].time - server.seen()[0].time >= Duration::from_secs(1));
    assert_mentions(&folder("").failure(), &["a pause of 86,400 s, which is too long"]);
    assert_mentions(&folder("retries = 1").failure(), &["500 Internal Server Error in the last of 2 tries"]);
    assert_eq!(server.seen().len(), 6);
}

#[test]
fn a_write_is_repeated_only_if_that_is_allowed() {
    for (kind, own) in [("write_http", ""), ("http_request", "method = 'PUT'")] {
        let server = Server::start(|seen| answer(if seen.number < 2 { 503 } else { 200 }, ""));
        let folder = |settings: &str| calling(&server, kind, "id\n1", &format!("url = 'SERVER/'; {own}; {settings}"));
        assert_mentions(&folder("").failure(), &["503", "was not sent again"]);
        assert_eq!(server.seen().len(), 1);
        folder("retry_writes = true").run();
        assert_eq!(server.seen().len(), 3);
    }
}

#[test]
fn a_slow_server_is_given_up_on_and_does_not_hold_up_a_stop() {
    let server = Server::start(|_| {
        std::thread::sleep(Duration::from_secs(20));
        answer(200, "")
    });
    let folder = |settings: &str| {
        calling(&server, "http_request", "id\n1", &format!("url = 'SERVER/'; retries = 0; {settings}"))
    };
    assert_mentions(
        &folder("timeout = 1; on_error = 'redirect'").rows("it.errors"),
        &["\n1,20,", "within the timeout of 1 s"],
    );
    let (control, started) = (Control::default(), Instant::now());
    std::thread::scope(|scope| {
        let preview = scope.spawn(|| folder("").preview_in(&Session::trusted(), "it", None, &control));
        while server.seen().len() < 2 && !preview.is_finished() {
            std::thread::sleep(Duration::from_millis(10));
        }
        control.stop();
        assert!(preview.join().unwrap().is_err() && started.elapsed() < Duration::from_secs(15));
    });
}

#[test]
fn an_answer_has_a_limit_once_it_is_unpacked() {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(&vec![b' '; 3 << 19]).unwrap();
    let packed = packer.finish().unwrap();
    let server = Server::start(move |_| with_header(answer(200, packed.clone()), "Content-Encoding", "gzip"));
    let folder = |most| calling(&server, "http_request", "id\n1", &format!("url = 'SERVER/'; max_megabytes = {most}"));
    assert_mentions(&folder(1).failure(), &["more than 1 MB", "max_megabytes"]);
    assert!(folder(2).rows("it").len() > 3 << 19);
}

#[test]
fn requests_overlap_no_more_than_is_allowed_and_rows_keep_their_order() {
    let [open, most] = [(); 2].map(|()| Arc::new(AtomicUsize::new(0)));
    let peak = most.clone();
    let server = Server::start(move |seen| {
        peak.fetch_max(open.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        std::thread::sleep(Duration::from_millis(if seen.url == "/1" { 400 } else { 20 }));
        open.fetch_sub(1, Ordering::SeqCst);
        answer(200, &seen.url[1..])
    });
    for concurrency in [1, 2] {
        let rows = calling(
            &server,
            "http_request",
            &numbers(9),
            &format!("url = 'SERVER/{{{{ id }}}}'; concurrency = {concurrency}"),
        )
        .rows("it");
        assert!(rows.lines().skip(1).eq((1..=9).map(|id| format!("{id},200,{id}"))), "{rows}");
        assert_eq!(most.swap(0, Ordering::SeqCst), concurrency);
    }
}

#[test]
fn a_rate_spaces_the_requests() {
    let (server, started) = (Server::usual(), Instant::now());
    calling(&server, "http_request", &numbers(6), "url = 'SERVER/echo'; per_minute = 300").run();
    assert!(server.seen()[5].time - started >= Duration::from_secs(1));
}

#[test]
fn a_proxy_is_given_the_request() {
    let (server, proxy) = (Server::usual(), Server::start(|_| answer(200, "by proxy")));
    let folder = |proxy: &str| {
        calling(&server, "http_request", "id\n1", &format!("url = 'SERVER/status/200'; proxy = '{proxy}'"))
    };
    assert_eq!(folder(&proxy.address).rows("it"), "id,status,body\n1,200,by proxy");
    assert!(server.seen().is_empty() && proxy.seen()[0].url.starts_with(&server.address));
    assert_eq!(folder("none").rows("it"), "id,status,body\n1,200,status 200");
    let problems = folder(&proxy.address.replace("://", "://ana:hidden@")).problems();
    assert!(problems.contains("holds no password") && !problems.contains("hidden"), "{problems}");
}
