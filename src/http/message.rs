//! What is sent, what comes back, and what to say when nothing does.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use ureq::http::{HeaderMap, Method, StatusCode};
use url::{Host, Origin, Url};

use crate::values::format::one_line;
use crate::values::{Fault, code};

/// Reads the address of a service. The error is a reason, and does not repeat the text.
pub fn address(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| match error {
        url::ParseError::RelativeUrlWithoutBase => NO_SCHEME.to_owned(),
        other => format!("the address is not valid: {other}"),
    })?;
    usable(url)
}

const NO_SCHEME: &str = "the address must start with https:// or http://";

fn usable(url: Url) -> Result<Url, String> {
    match url.scheme() {
        _ if !url.username().is_empty() || url.password().is_some() => {
            Err("the address cannot hold a user or a password. Set authentication for those".to_owned())
        }
        "http" | "https" => Ok(url),
        _ => Err(NO_SCHEME.to_owned()),
    }
}

pub fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(number)) => number.is_loopback(),
        Some(Host::Ipv6(number)) => number.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    }
}

/// An address as a message shows it: without its query, where keys are often kept.
pub fn shown(url: &Url) -> String {
    one_line(&url[..url::Position::AfterPath], 120)
}

/// Replaces or adds one parameter of the query, and leaves the others as they are spelt.
pub fn set_parameter(url: &mut Url, name: &str, value: &str) {
    let is_other = |pair: &&str| url::form_urlencoded::parse(pair.as_bytes()).any(|(own, _)| own != name);
    let others = url.query().unwrap_or_default().split('&').filter(is_other).collect::<Vec<_>>().join("&");
    url.set_query(Some(&others));
    url.query_pairs_mut().append_pair(name, value);
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
    /// It does no harm to send it twice. Only then is it tried again.
    pub can_repeat: bool,
    /// The status 500 is then a Fault, which another try would only repeat.
    pub is_soap: bool,
    /// The one site that is given the credential and the headers.
    home: Origin,
}

impl Request {
    pub fn new(method: Method, url: Url) -> Self {
        let (can_repeat, home) = (method.is_safe(), url.origin());
        Self { method, url, headers: Vec::new(), body: None, can_repeat, is_soap: false, home }
    }

    /// A question that is put as JSON, such as one to a model. It changes nothing, so it may be repeated.
    pub fn asking(url: Url, json: String) -> Self {
        let headers = vec![("Content-Type".to_owned(), "application/json".to_owned())];
        Self { headers, body: Some(json), can_repeat: true, ..Self::new(Method::POST, url) }
    }

    pub(super) fn is_at_home(&self) -> bool {
        self.url.origin() == self.home
    }

    pub(super) fn stays_home(&self, link: &str) -> bool {
        self.url.join(link).is_ok_and(|url| url.origin() == self.home)
    }

    /// The same request to where a redirect or a link in the answer from `base` leads.
    pub fn following(&self, base: &Url, link: &str) -> Result<Self, String> {
        let url = usable(base.join(link).map_err(|error| format!("it is not a valid address: {error}"))?)?;
        if base.scheme() == "https" && url.scheme() == "http" {
            return Err(format!("{} is not encrypted", shown(&url)));
        }
        if self.body.is_some() && url.origin() != self.home {
            return Err(format!("{} is another site, which is not sent the body", shown(&url)));
        }
        Ok(Self { url, ..self.clone() })
    }
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    /// Where it came from, after any redirects.
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// Why it was not tried again or followed, as the end of a sentence.
    pub remark: String,
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        std::str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// In the encoding that a byte-order mark, the Content-Type or an XML declaration names, or else in UTF-8.
    pub fn text(&self) -> Result<Cow<'_, str>, String> {
        let mut parameters = self.header("content-type").unwrap_or_default().split(';');
        let named = parameters.find_map(|parameter| {
            let (_, label) =
                parameter.split_once('=').filter(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
            Encoding::for_label(label.trim().trim_matches('"').as_bytes())
        });
        let declared = || crate::formats::xml::encoding_in(&self.body);
        match named.or_else(declared).unwrap_or(UTF_8).decode(&self.body) {
            (text, _, false) => Ok(text),
            (_, used, _) => Err(format!("the answer of {} is not {} text", shown(&self.url), used.name())),
        }
    }

    /// As in `404 Not Found`.
    pub(super) fn status_in_words(&self) -> String {
        let reason = StatusCode::from_u16(self.status).ok().and_then(|status| status.canonical_reason());
        format!("{} {}", self.status, reason.unwrap_or_default()).trim_end().to_owned()
    }
}

/// A call that did not succeed. Its message holds no secret, and starts in lower case.
#[derive(Clone, Debug)]
pub struct Failure {
    /// `None` if no whole answer came.
    pub status: Option<u16>,
    pub message: String,
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self::new(if failure.status.is_some() { code::REJECTED } else { code::NO_ANSWER }, failure.message)
    }
}
