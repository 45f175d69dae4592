//! Makes requests of values, sends them, and judges the answers.

use std::borrow::Cow;

use crate::formats::tree::{Document, Path, Spot};
use crate::http::{self, Client, Method, Request, Response, Url};
use crate::nodes::support::hierarchy::document;
use crate::nodes::support::templating::render;
use crate::templates::{Template, Value};
use crate::values::{Fault, code};

pub struct Caller {
    pub client: Client,
    pub(super) site: Url,
    pub(super) method: Method,
    pub(super) url: Template,
    pub(super) headers: Vec<(String, Template)>,
    pub(super) fixed_headers: Vec<(String, String)>,
    pub(super) body: Option<Template>,
    pub(super) is_soap: bool,
    pub(super) pretence: Option<String>,
    /// The columns whose values a message may show. One in a header or a body may well be a token.
    pub(super) shown: Vec<String>,
}

impl Caller {
    pub fn reads(&self, variable: &str) -> bool {
        let mut templates = self.headers.iter().map(|(_, value)| value).chain([&self.url]).chain(&self.body);
        templates.any(|template| template.names.contains(variable))
    }

    pub fn request(&self, given: &(Value, usize), can_repeat: bool) -> Result<Request, Fault> {
        let url = http::address(&render(&self.url, given)?).and_then(|url| match url.origin() == self.site.origin() {
            true => Ok(url),
            false => Err("a value would change the host".to_owned()),
        });
        let mut request = Request::new(self.method.clone(), url.map_err(|why| Fault::new(code::FUNCTION_FAILED, why))?);
        request.headers.clone_from(&self.fixed_headers);
        for (name, value) in &self.headers {
            request.headers.push((name.clone(), render(value, given)?));
        }
        request.body = self.body.as_ref().map(|body| render(body, given)).transpose()?;
        (request.can_repeat, request.is_soap) = (request.can_repeat || can_repeat, self.is_soap);
        Ok(request)
    }

    /// The answer, whatever its status.
    pub fn send(&self, request: &Request) -> Result<Response, Fault> {
        let Some(text) = &self.pretence else { return Ok(self.client.send(request)?) };
        let (headers, remark) = Default::default();
        Ok(Response { status: 200, url: request.url.clone(), headers, body: text.clone().into_bytes(), remark })
    }

    /// Why an answer is a failure, if it is one.
    pub fn refusal(&self, response: &Response) -> Option<Fault> {
        let fault = self.is_soap.then(|| soap_fault(response)).flatten();
        (fault.is_some() || !response.is_success()).then(|| self.client.refusal(response, fault.as_deref()).into())
    }

    pub fn text<'a>(&self, response: &'a Response) -> Result<Cow<'a, str>, Fault> {
        response.text().map_err(|why| Fault::new(code::CANNOT_CONVERT, self.client.without_secret(&why)))
    }

    pub fn document(&self, response: &Response) -> Result<Document, Fault> {
        document(&self.text(response)?, &format!("the answer of {}", http::shown(&response.url)))
            .map_err(|fault| Fault::new(fault.code, self.client.without_secret(&fault.message)))
    }
}

/// The code and the reason of a Fault, as SOAP 1.1 or 1.2 has them.
fn soap_fault(response: &Response) -> Option<String> {
    let text = response.text().ok().filter(|text| text.contains("Fault"))?;
    let envelope = Document::parse(&text).ok()?;
    let (_, fault) = envelope.tree.member("Body")?.1.member("Fault")?;
    let fault = Document { root: None, tree: fault.clone() };
    let parts = [&["faultcode"][..], &["faultstring"], &["Code", "Value"], &["Reason", "Text"]].map(|names| {
        let first = Path::of_names(names.iter().copied()).rows(&Spot::top(&fault))?.into_iter().next()?;
        first.tree.cell().map(|(text, _)| text)
    });
    Some(format!("SOAP Fault {}", parts.into_iter().flatten().collect::<Vec<_>>().join(": ")))
}
