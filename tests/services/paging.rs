//! A service as a source.

use flumen::engine::{Control, Session};

use super::server::{Server, answer};
use crate::support::*;

fn reading(server: &Server, settings: &str) -> Folder {
    Folder::with(&[node("it", "read_http", &settings.replace("SERVER", &server.address))])
}

#[test]
fn each_way_of_paging_gives_all_rows() {
    let server = Server::usual();
    let ways = [
        "pages'; paging = 'link_header'; max_pages = 3",
        "pages'; paging = 'next_link'; next = '$.links.next'",
        "pages'; paging = 'cursor'; next = 'cursor'; page_parameter = 'from'",
        "pages?{% if cursor %}from={{ cursor }}{% endif %}'; paging = 'cursor'; next = 'cursor'",
        "pages?limit=2'; paging = 'offset'; max_pages = 3",
        "pages?page=7'; paging = 'page'; rows = '$.data[*]'",
    ];
    for way in ways {
        assert_eq!(reading(&server, &format!("url = 'SERVER/{way}")).rows("it"), "id\n0\n1\n2\n3\n4", "{way}");
    }
    assert_mentions(&reading(&server, "url = 'SERVER/pages'").said("it"), &["further pages, which are not read"]);
    assert_mentions(
        &reading(&server, "url = 'SERVER/pages'; paging = 'cursor'; next = 'nxt'").said("it"),
        &["taken for the only one"],
    );
}

#[test]
fn paging_without_end_fails() {
    let server = Server::start(|seen| {
        answer(200, format!(r#"{{"rows": [{{"n": {}}}], "next": "/same", "more": true}}"#, seen.number))
    });
    let failure = |settings: &str| reading(&server, &format!("url = 'SERVER/'; {settings}")).failure();
    assert_mentions(&failure("paging = 'next_link'; next = 'next'"), &["Page 2", "was read already"]);
    assert_mentions(&failure("paging = 'page'; max_pages = 4"), &["more than 4 pages"]);
    assert_mentions(&failure("paging = 'cursor'; next = 'more'"), &["is no link or cursor"]);
    let deaf = Server::usual();
    assert_mentions(
        &reading(&deaf, "url = 'SERVER/pages'; paging = 'page'; page_parameter = 'p'").failure(),
        &["ignores the paging"],
    );
}

#[test]
fn a_sample_reads_only_the_first_pages() {
    let server = Server::start(|seen| answer(200, format!("[{}]", seen.number)));
    let folder = reading(&server, "url = 'SERVER/'; paging = 'page'");
    let preview = folder.preview_in(&Session::trusted(), "it", Some(10_000), &Control::default()).unwrap();
    assert_eq!((preview.total_rows, preview.sampled, server.seen().len()), (3, true, 3));
}

#[test]
fn columns_and_types_hold_for_all_pages() {
    let pages =
        [r#"[{"n": 1, "to": {"day": "2024-01-31"}}]"#, r#"[{"n": 12345678901234567890.25, "tags": ["a"]}]"#, "[]"];
    let server =
        Server::start(move |seen| answer(200, pages[seen.parameter("page").unwrap().parse::<usize>().unwrap() - 1]));
    let folder = reading(&server, "url = 'SERVER/'; paging = 'page'");
    assert_eq!(folder.types("it"), "decimal(22,2) date list");
    assert_mentions(&folder.rows("it"), &["n,to.day,tags\n", "\n12345678901234567890.25,,"]);
}

#[test]
fn a_page_that_fails_fails_the_run_whatever_on_error_says() {
    let server = Server::start(|seen| if seen.number == 0 { answer(200, "[1]") } else { answer(200, "Sign in first") });
    let failure = reading(&server, "url = 'SERVER/'; paging = 'page'; on_error = 'ignore'").failure();
    assert_mentions(&failure, &["Page 2", "is not JSON"]);
}

#[test]
fn a_parameter_stays_a_value_and_a_source_sends_no_write() {
    let server = Server::usual();
    let source = node("it", "read_http", &format!("url = '{}/echo?q={{{{ parameters.q }}}}'", server.address));
    Folder::with(&["[parameters]\nq = 'a&b=c'\n".to_owned(), source]).run();
    assert_eq!(server.seen()[0].url, "/echo?q=a%26b%3Dc");
    assert_mentions(&reading(&server, "url = 'SERVER/'; body = '{}'").problems(), &["only_reads"]);
}

#[test]
fn a_page_that_tells_of_an_error_is_not_the_end() {
    let ending = |last: &'static str| {
        let server = Server::start(move |seen| {
            answer(200, if seen.url.ends_with('1') { r#"{"data": [{"n": 1}], "of": 1}"# } else { last })
        });
        (reading(&server, "url = 'SERVER/'; paging = 'page'; rows = 'data'"), server)
    };
    assert_mentions(&ending(r#"{"error": "rate limited"}"#).0.failure(), &["Page 2", "rate limited"]);
    assert_mentions(&ending(r#"{"message": "later"}"#).0.said("it"), &["Page 2 is taken as empty"]);
    for last in [r#"{"of": 1}"#, r#"{"data": [], "errors": []}"#] {
        let (folder, _server) = ending(last);
        assert_eq!([folder.rows("it"), folder.said("it")], ["n\n1", ""]);
    }
}
