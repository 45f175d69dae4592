//! A web server on this computer, which keeps what it is sent.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::json;
use tiny_http::{Header, Response};

#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    pub url: String,
    pub body: String,
    pub time: Instant,
    /// How many came before it.
    pub number: usize,
    headers: Vec<Header>,
}

impl Seen {
    pub fn header(&self, name: &'static str) -> &str {
        self.headers.iter().find(|header| header.field.equiv(name)).map_or("", |header| header.value.as_str())
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.url.split(['?', '&']).skip(1).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

pub type Answer = Response<std::io::Cursor<Vec<u8>>>;

pub fn answer(status: u16, body: impl Into<Vec<u8>>) -> Answer {
    Response::from_data(body).with_status_code(status)
}

pub fn with_header(answer: Answer, name: &str, value: &str) -> Answer {
    answer.with_header(Header::from_bytes(name, value).unwrap())
}

pub struct Server {
    pub address: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    server: Arc<tiny_http::Server>,
}

impl Server {
    pub fn start(reply: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        let (server, reply) = (Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap()), Arc::new(reply));
        let own =
            Self { address: format!("http://{}", server.server_addr()), seen: Arc::default(), server: server.clone() };
        let all = own.seen.clone();
        std::thread::spawn(move || {
            for (number, mut request) in server.incoming_requests().enumerate() {
                let (method, url) = (request.method().to_string(), request.url().to_owned());
                let body = std::io::read_to_string(request.as_reader()).unwrap();
                let seen =
                    Seen { method, url, body, time: Instant::now(), number, headers: request.headers().to_vec() };
                all.lock().unwrap().push(seen.clone());
                let reply = reply.clone();
                std::thread::spawn(move || request.respond(reply(&seen)));
            }
        });
        own
    }

    /// `/echo` and `/refuse` repeat the request, `/status/N` has that status, and `/pages` has five rows in twos.
    pub fn usual() -> Self {
        Self::start(|seen| {
            let content = seen.header("Content-Type").split(';').next().unwrap();
            let action = seen.header("SOAPAction").trim_matches('"');
            let said = [&seen.method, &seen.url, content, action, seen.header("X-Test"), &seen.body].join(" ");
            let number = |name| seen.parameter(name).map(|number| number.parse::<usize>().unwrap());
            let from = number("from").or(number("offset")).or(number("page").map(|page| 2 * (page - 1))).unwrap_or(0);
            let next = Some(from + 2).filter(|next| *next < 5);
            let (link, data) =
                (next.map(|next| format!("pages?from={next}")), (from..5).take(2).map(|id| json!({ "id": id })));
            match seen.url.split(['/', '?']).collect::<Vec<_>>()[1..] {
                ["status", code, ..] => answer(code.parse().unwrap(), format!("status {code}")),
                ["refuse", ..] => answer(400, said),
                ["pages", ..] => {
                    let header =
                        link.as_ref().map(|link| format!(", <{link}>; title=\"a\"; rel=\"next\"")).unwrap_or_default();
                    let page = json!({ "data": data.collect::<Vec<_>>(), "cursor": next, "links": { "next": link } });
                    with_header(answer(200, page.to_string()), "Link", &format!("<pages>; rel=first{header}"))
                }
                _ => answer(200, json!({ "said": said, "length": seen.body.len() }).to_string()),
            }
        })
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn bodies(&self) -> Vec<String> {
        self.seen().into_iter().map(|seen| seen.body).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
