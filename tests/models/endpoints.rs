//! Models at an endpoint that the test starts.

use flumen::engine::{Control, Session};
use serde_json::{Value as Json, json};

use crate::services::server::{Server, answer};
use crate::support::*;

struct Endpoint(Server);

impl Endpoint {
    fn new(reply: fn(Json) -> String) -> Self {
        Self(Server::start(move |seen| answer(200, reply(serde_json::from_str(&seen.body).unwrap()))))
    }

    fn asked_by(&self, kind: &str, rows: &str, settings: &str) -> Folder {
        let place = format!("source = 'endpoint'; url = '{}'; proxy = 'none'; concurrency = 1", self.0.address);
        Folder::with(&[table("rows", rows), node("it", kind, &format!("input = 'rows'; {place}; {settings}"))])
    }
}

fn each(list: &Json, answer: impl Fn(&Json) -> Json) -> Json {
    list.as_array().unwrap().iter().map(answer).collect()
}

#[test]
fn rows_are_sent_in_batches_and_answered_by_position() {
    let endpoint =
        Endpoint::new(|body| json!({ "predictions": each(&body["instances"], |row| row["t"].clone()) }).to_string());
    let folder =
        endpoint.asked_by("predict", "n,t\n0.10,\"a\"\"\"\n,b\n2.00,c\n3.00,d", "columns = ['n', 't']; batch_size = 2");
    assert_eq!(folder.problems(), "");
    let untrusted = folder.preview_in(&Session::default(), "it", None, &Control::default());
    assert!(untrusted.is_err_and(|why| why.contains("once you trust")) && endpoint.0.bodies().is_empty());
    assert_eq!(folder.rows("it"), "n,t,prediction\n0.10,\"a\"\"\",\"a\"\"\"\n,b,\n2.00,c,c\n3.00,d,d");
    let bodies =
        [r#"{"instances":[{"n":0.10,"t":"a\""},{"n":2.00,"t":"c"}]}"#, r#"{"instances":[{"n":3.00,"t":"d"}]}"#];
    assert_eq!(endpoint.0.bodies(), bodies);
}

#[test]
fn the_shapes_of_request_and_answer_can_be_set() {
    let endpoint = Endpoint::new(|_| r#"[{"scores": [0.12345678901234567890]}, {"scores": []}]"#.to_owned());
    let settings = "columns = ['n']; pass_nulls = true; rows_at = 'input.rows'; as_lists = true; answers_at = '.'; \
                    on_error = 'redirect'; results = [{ name = 'p', field = 'scores.0', type = 'decimal(21,20)' }]";
    let folder = endpoint.asked_by("predict", "id,n\n1,5\n2,", settings);
    assert_eq!(folder.rows("it"), "id,n,p\n1,5,0.12345678901234567890");
    assert_eq!(endpoint.0.bodies(), [r#"{"input":{"rows":[[5],[null]]}}"#]);
    assert_mentions(&folder.rows("it.errors"), &["2,,12,,\"the answer has no \"\"scores.0\"\""]);
}

#[test]
fn another_count_of_answers_fails_the_batch() {
    let endpoint = Endpoint::new(|_| r#"{"predictions": [1]}"#.to_owned());
    let asking = |settings: &str| {
        endpoint.asked_by("predict", "n\n1\n2\n3", &format!("columns = ['n']; batch_size = 2; {settings}"))
    };
    assert_mentions(&asking("").failure(), &["Row 1", "has 1 result for 2 rows"]);
    assert_eq!(endpoint.0.bodies().len(), 1);
    assert_eq!(asking("on_error = 'ignore'").rows("it"), "n,prediction\n1,\n2,\n3,1");
}

#[test]
fn embeddings_are_matched_by_their_index() {
    let endpoint = Endpoint::new(|body| {
        let texts = body["input"].as_array().unwrap().iter().map(|text| text.as_str().unwrap().len());
        let data = texts.enumerate().rev().map(|(at, length)| json!({ "index": at, "embedding": vec![at; length] }));
        json!({ "data": data.collect::<Json>() }).to_string()
    });
    let settings = "column = 't'; model_name = 'small'; dimensions = 2; on_error = 'redirect'; \
                    authentication = 'bearer'; secret_env = 'CARGO_PKG_NAME'";
    let folder = endpoint.asked_by("vector_embedding", "t\nab\n\" \"\ncd\nefg", settings);
    assert_eq!(folder.rows("it"), "t,vector\nab,\"[0.0,0.0]\"\n ,\ncd,\"[1.0,1.0]\"");
    assert_eq!(endpoint.0.bodies(), [r#"{"model":"small","dimensions":2,"input":["ab","cd","efg"]}"#]);
    assert_eq!(endpoint.0.seen()[0].header("Authorization"), "Bearer flumen");
    assert_mentions(&folder.rows("it.errors"), &["the vector has 3 numbers, not 2"]);
}
