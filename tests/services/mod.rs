//! Calls to web services, against servers that each test starts on this computer.

mod paging;
pub mod server;
mod transport;

use flumen::engine::{Control, Session};
use proptest::prelude::*;
use serde_json::Value as Json;

use crate::support::*;
use server::{Server, answer, with_header};

/// A package with the table `rows`, and the node `it` after it. `SERVER` stands for the server's address.
fn calling(server: &Server, kind: &str, rows: &str, settings: &str) -> Folder {
    let settings = format!("input = 'rows'; {settings}").replace("SERVER", &server.address);
    Folder::with(&[table("rows", rows), node("it", kind, &settings)])
}

fn numbers(count: usize) -> String {
    (1..=count).fold("id".to_owned(), |rows, number| format!("{rows}\n{number}"))
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn any_text_arrives_as_the_value_that_it_is(tail in "[ -~é€😀]{0,8}", start in "(\\.\\./|//|\\?a=|#|%2e%2e/|\\\\|@|\"|<|&|x)") {
        let (server, value) = (Server::usual(), start + &*tail);
        let rows = format!("v\n\"{}\"", value.replace('"', "\"\"").replace("'''", "'"));
        let value = value.replace("'''", "'");
        let bodies = [("json", r#"{"a": {{ v }}, "b": "<{{ v }}>"}"#), ("form", "a={{ v }}&b=1"), ("xml", r#"<r a="{{ v }}">{{ v }}</r>"#)];
        for (format, body) in bodies {
            calling(&server, "write_http", &rows, &format!("url = 'SERVER/a/{{{{ v }}}}/b?q={{{{ v }}}}&r=1'; body_format = '{format}'; body = '{body}'")).run();
        }
        let (seen, decoded) = (server.seen(), |text: &str| percent_encoding::percent_decode_str(text).decode_utf8().unwrap().into_owned());
        let parts: Vec<String> = seen[0].url.split(['/', '?', '&', '=', '#']).map(decoded).collect();
        prop_assert_eq!(parts, ["", "a", &value, "b", "q", &value, "r", "1"]);
        prop_assert_eq!(seen[0].body.parse::<Json>().unwrap(), serde_json::json!({ "a": value, "b": format!("<{value}>") }));
        prop_assert_eq!(seen[1].body.split(['&', '=']).map(decoded).collect::<Vec<_>>(), ["a", &value, "b", "1"]);
        let element = flumen::formats::xml::Element::parse(&seen[2].body).unwrap();
        prop_assert_eq!((element.get("a"), &element.text), (Some(&*value), &value));
    }
}

#[test]
fn a_value_that_would_change_the_request_is_a_row_error() {
    let server = Server::usual();
    let settings =
        "url = 'SERVER/a/{{ p }}/b'; headers = [{ name = 'X-Test', value = '{{ h }}' }]; on_error = 'redirect'";
    let folder = calling(&server, "http_request", "p,h\n..,a\n.,a\n,a\n\"\",a\nx,\"a\nX-Other: b\"", settings);
    let errors = folder.rows("it.errors");
    assert_mentions(&errors, &["cannot be a part of an address", "NULL or empty", "cannot hold a line break"]);
    assert_eq!((folder.rows("it"), server.seen().len()), ("p,h,status,body".to_owned(), 0));
    for url in ["{{ p }}", "http://{{ p }}/a", "SERVER{{ p }}"] {
        let problems = calling(&server, "http_request", "p\nx", &format!("url = '{url}'")).problems();
        assert_mentions(&problems, &["the host must be written out"]);
    }
}

#[test]
fn a_check_and_an_untrusted_preview_reach_nothing() {
    let server = Server::usual();
    let source = Folder::with(&[node("it", "read_http", &format!("url = '{}/pages'", server.address))]);
    for folder in [source, calling(&server, "http_request", "id\n1", "url = 'SERVER/echo'")] {
        assert_eq!(folder.problems(), "");
        let refusal = folder.preview_in(&Session::default(), "it", None, &Control::default()).unwrap_err();
        assert_mentions(&refusal, &["once you trust"]);
    }
    assert!(server.seen().is_empty());
}

#[test]
fn a_preview_sends_nothing_that_writes_and_says_what_it_would() {
    let server = Server::usual();
    for (kind, settings) in
        [("write_http", ""), ("http_request", "body = '{{ row }}'"), ("http_request", "method = 'DELETE'")]
    {
        let folder = calling(&server, kind, &numbers(3), &format!("url = 'SERVER/echo/{{{{ id }}}}'; {settings}"));
        assert_mentions(&folder.said("it"), &["held back 3 requests", "/echo/1"]);
        assert_eq!(folder.preview("it").unwrap().total_rows, 3);
    }
    assert!(server.seen().is_empty());
}

#[test]
fn a_sample_calls_for_a_few_rows_and_says_that_it_is_one() {
    let server = Server::usual();
    let sample = |rows| {
        let folder = calling(&server, "http_request", &numbers(rows), "url = 'SERVER/echo/{{ id }}'");
        let preview = folder.preview_in(&Session::trusted(), "it", Some(10_000), &Control::default()).unwrap();
        (preview.total_rows, preview.sampled)
    };
    assert_eq!([sample(600), sample(3)], [(10, true), (3, false)]);
    let all = calling(&server, "http_request", &numbers(600), "url = 'SERVER/echo/{{ id }}'");
    assert_mentions(&all.said("it"), &["would make 600 requests"]);
    assert_eq!(server.seen().len(), 13);
}

#[test]
fn nothing_is_written_unless_all_rows_have_arrived_and_can_be_sent() {
    let server = Server::usual();
    let target = |input: &str| {
        node("it", "write_http", &format!("input = '{input}'; url = '{}/a/{{{{ id }}}}'", server.address))
    };
    let divided =
        node("ratio", "derived_column", "input = 'rows'; columns = [{ name = 'r', expression = '1 / (id - 9)' }]");
    Folder::with(&[table("rows", &numbers(9)), divided, target("ratio")]).failure();
    let failure = Folder::with(&[table("rows", "id,n\n1,a\n2,b\n3,c\n4,d\n5,e\n,f"), target("rows")]).failure();
    assert_mentions(&failure, &["Row 6", "Nothing was sent"]);
    assert!(server.seen().is_empty());
}

#[test]
fn rows_go_in_order_and_in_batches_with_their_exact_values() {
    let server = Server::start(|seen| answer(if seen.body.contains(":7}") { 422 } else { 201 }, ""));
    calling(&server, "write_http", "row,net,day,note\n12345678901234567,19.90,2024-01-31,", "url = 'SERVER/'").run();
    let folder = calling(&server, "write_http", &numbers(7), "url = 'SERVER/'; batch_size = 5; on_error = 'redirect'");
    let report = folder.run();
    assert_eq!([report.rows("it"), report.rows("it.errors")], [Some(5), Some(2)]);
    let expected = [
        r#"{"row":12345678901234567,"net":19.90,"day":"2024-01-31","note":null}"#,
        r#"[{"id":1},{"id":2},{"id":3},{"id":4},{"id":5}]"#,
        r#"[{"id":6},{"id":7}]"#,
    ];
    assert_eq!(server.bodies(), expected);
    assert_eq!(server.seen()[0].header("Content-Type"), "application/json");
}

#[test]
fn a_failed_write_stops_the_rest_and_says_what_stays_done() {
    let server = Server::start(|seen| answer(if seen.number == 2 { 409 } else { 200 }, "taken"));
    let failure = calling(&server, "write_http", &numbers(9), "url = 'SERVER/{{ id }}'").failure();
    assert_mentions(
        &failure,
        &["Row 3", "409 Conflict", "It says: taken", "2 other requests changed is not taken back"],
    );
    assert_eq!(server.seen().len(), 3);
}

#[test]
fn a_soap_fault_is_a_row_error_and_is_not_tried_again() {
    let server = Server::start(|seen| {
        let (status, body) = match &*seen.body {
            "<q>1</q>" => (200, "<m:R xmlns:m='urn:m'><m:Price unit='EUR'>1.50</m:Price></m:R>"),
            "<q>2</q>" => {
                (500, "<s:Fault><faultcode>s:Client</faultcode><faultstring>No such item</faultstring></s:Fault>")
            }
            _ => (
                200,
                "<s:Fault><s:Code><s:Value>s:Sender</s:Value></s:Code><s:Reason><s:Text xml:lang='en'>Sold out</s:Text></s:Reason></s:Fault>",
            ),
        };
        answer(status, format!("<s:Envelope xmlns:s='urn:s'><s:Body>{body}</s:Body></s:Envelope>"))
    });
    let settings = "url = 'SERVER/'; body = '<q>{{ id }}</q>'; body_format = 'soap12'; soap_action = 'urn:Get'; only_reads = true; \
                    on_error = 'redirect'; columns = ['Envelope.Body.R.Price', 's:Body.m:R.m:Price.@unit']; status_column = ''";
    let folder = calling(&server, "http_request", &numbers(3), settings);
    assert!(folder.rows("it").ends_with("\n1,1.50,EUR"), "{}", folder.rows("it"));
    assert_eq!(server.seen().len(), 3);
    assert_eq!(server.seen()[0].header("Content-Type"), "application/soap+xml; charset=utf-8; action=\"urn:Get\"");
    assert_mentions(&folder.rows("it.errors"), &["SOAP Fault s:Client: No such item", "SOAP Fault s:Sender: Sold out"]);
}

#[test]
fn an_answer_is_read_in_its_own_encoding() {
    let server = Server::start(|seen| match &*seen.url {
        "/1" => with_header(
            answer(200, &b"{\"a\":\"\xe9\"}"[..]),
            "Content-Type",
            "application/json; Charset=\"ISO-8859-1\"",
        ),
        "/2" => answer(200, &b"<?xml version='1.0' encoding='windows-1252'?><r><a>\xe9</a></r>"[..]),
        "/3" => answer(200, "\u{feff}{\"a\":\"é\"}\r\n"),
        _ => answer(200, &b"{\"a\":\"\xe9\"}"[..]),
    });
    let folder = calling(
        &server,
        "http_request",
        &numbers(4),
        "url = 'SERVER/{{ id }}'; columns = ['a']; on_error = 'redirect'",
    );
    assert_eq!(folder.rows("it"), "id,status,a\n1,200,é\n2,200,é\n3,200,é");
    assert_mentions(&folder.rows("it.errors"), &["is not UTF-8 text"]);
}
