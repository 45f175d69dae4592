//! The request that a node's settings describe, with values from its rows.

mod caller;
mod sending;

pub use caller::Caller;
pub use sending::{Results, Sending};

use super::service::{Access, NOT_A_HEADER, is_header_name};
use super::templating::{self, Variables};
use crate::http::{self, Method, Url};
use crate::nodes::Reach;
use crate::nodes::prelude::*;
use crate::templates::Format;

#[derive(Deserialize, JsonSchema)]
pub struct Call {
    /// Where to send it, such as `https://api.example.com/orders/{{ id }}`. It is a Jinja template. The host must be
    /// written out, and values are percent-encoded.
    #[schemars(title = "Address", extend("vendor" = ["Endpoint URL"], "placeholder" = "https://api.example.com/orders"))]
    url: String,
    /// If this is not set, it is POST where there is a body, and else GET.
    #[schemars(extend("vendor" = ["Method"], "placeholder" = "Automatic"))]
    method: Option<Verb>,
    /// What is sent, as a Jinja template. Values are escaped for its format.
    #[schemars(extend("vendor" = ["Request Mapping"], "editor" = "template", "section" = "Body and headers", "placeholder" = "{\"name\": {{ name }}}"))]
    body: Option<Lines>,
    /// What the body is, which also sets `Content-Type`.
    #[serde(default)]
    #[schemars(title = "The body is", extend("section" = "Body and headers"))]
    body_format: BodyFormat,
    /// The `soapAction` that the service's WSDL names for the operation.
    #[schemars(title = "SOAP action", extend("vendor" = ["SOAPAction", "Operation"], "section" = "Body and headers", "when" = ["body_format", "soap", "soap12"], "placeholder" = "None"))]
    soap_action: Option<String>,
    /// Further headers. Their values are templates.
    #[serde(default)]
    #[schemars(extend("section" = "Body and headers"))]
    headers: Vec<Header>,
    /// An answer to design and test with. While it is set, nothing is sent, and a run warns of that.
    #[schemars(title = "Pretend that it answers", extend("advanced" = true, "editor" = "template", "placeholder" = "Nothing: the service is called"))]
    test_answer: Option<Lines>,
}

#[derive(Deserialize, JsonSchema)]
struct Header {
    /// The header's name, such as `Accept`.
    name: String,
    /// Its value. A line break in it is a row error.
    value: String,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Verb {
    /// Reads.
    Get,
    /// Reads only the status.
    Head,
    /// Adds something, or puts a question.
    Post,
    /// Replaces something.
    Put,
    /// Changes a part of something.
    Patch,
    /// Removes something.
    Delete,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum BodyFormat {
    /// A value is written as JSON, or as part of a text if it stands between quotes.
    #[default]
    #[schemars(title = "JSON")]
    Json,
    /// The signs of markup in a value are escaped.
    #[schemars(title = "XML")]
    Xml,
    /// Fields as in `name={{ name }}&age={{ age }}`, whose values are percent-encoded.
    #[schemars(title = "A form")]
    Form,
    /// Nothing is escaped.
    #[schemars(title = "Plain text")]
    Text,
    /// A whole envelope. An answer with a Fault is an error.
    #[schemars(title = "SOAP 1.1")]
    Soap,
    /// As `soap`, with the action in `Content-Type`.
    #[schemars(title = "SOAP 1.2")]
    Soap12,
}

impl Call {
    /// `fallback` is the JSON to send where the settings have no body.
    fn body<'a>(&'a self, fallback: Option<&'a str>) -> Option<&'a str> {
        let takes_one = self.method.is_none_or(|verb| matches!(verb, Verb::Post | Verb::Put | Verb::Patch));
        self.body.as_deref().filter(|body| !body.is_empty()).or(fallback.filter(|_| takes_one))
    }

    pub fn method(&self, fallback: Option<&str>) -> Method {
        let usual = if self.body(fallback).is_some() { Method::POST } else { Method::GET };
        self.method.and_then(|verb| choice_name(verb).parse().ok()).unwrap_or(usual)
    }

    pub fn summary(&self, fallback: Option<&str>) -> String {
        let place = self.url.split_once("://").map_or(&*self.url, |(_, place)| place).split('?').next();
        place
            .filter(|place| !place.is_empty())
            .map(|place| format!("{} {place}", self.method(fallback)))
            .unwrap_or_default()
    }

    pub fn reach(&self) -> Option<Reach> {
        self.test_answer.is_none().then_some(Reach::Service)
    }

    pub fn gap(&self) -> Option<Diagnostic> {
        let has_body = self.body(None).is_some();
        first_gap([
            (has_body && self.method(None).is_safe(), "method", "GET and HEAD have no body. Choose another method."),
            (!has_body && self.body_format != BodyFormat::Json, "body", "Fill in \"Body\": what is sent."),
            (
                self.soap_action
                    .as_ref()
                    .is_some_and(|action| action.contains(|sign: char| sign == '"' || sign.is_control())),
                "soap_action",
                "Write the action without quotes.",
            ),
        ])
    }

    fn templates<'a>(&'a self, fallback: Option<&'a str>) -> impl Iterator<Item = &'a str> {
        self.headers.iter().map(|header| &*header.value).chain([&*self.url]).chain(self.body(fallback))
    }

    pub fn may_read(&self, parameter: &str) -> bool {
        templating::may_read(self.templates(None), parameter)
    }

    pub fn use_of_name(&self, column: &str, fallback: Option<&str>) -> NameUse {
        templating::use_of_name(self.templates(fallback), column)
    }

    /// The part of the address that no value can change.
    fn site(&self) -> Result<Url, String> {
        let url = self.url.trim();
        let fixed = &url[..url.find('{').unwrap_or(url.len())];
        let is_whole =
            fixed.split_once("://").is_some_and(|(_, rest)| rest.trim_start_matches(['/', '\\']).contains(['/', '?']));
        if fixed != url && !is_whole {
            let advice = "To take it from a parameter, set url by a property expression";
            return Err(format!("the host must be written out, up to the slash after it. {advice}"));
        }
        http::address(fixed)
    }

    fn fixed_headers(&self) -> Vec<(String, String)> {
        let action = self.soap_action.as_deref().unwrap_or_default();
        let content = match self.body_format {
            BodyFormat::Json => "application/json".to_owned(),
            BodyFormat::Xml => "application/xml; charset=utf-8".to_owned(),
            BodyFormat::Form => "application/x-www-form-urlencoded".to_owned(),
            BodyFormat::Text => "text/plain; charset=utf-8".to_owned(),
            BodyFormat::Soap => "text/xml; charset=utf-8".to_owned(),
            BodyFormat::Soap12 if action.is_empty() => "application/soap+xml; charset=utf-8".to_owned(),
            BodyFormat::Soap12 => format!("application/soap+xml; charset=utf-8; action=\"{action}\""),
        };
        let action = (self.body_format == BodyFormat::Soap).then(|| ("SOAPAction".to_owned(), format!("\"{action}\"")));
        let is_free =
            |(name, _): &(String, String)| self.headers.iter().all(|own| !own.name.eq_ignore_ascii_case(name));
        std::iter::once(("Content-Type".to_owned(), content)).chain(action).filter(is_free).collect()
    }

    fn check_header(context: &mut Context, Header { name, value }: &Header, property: &str) {
        match &*name.to_ascii_lowercase() {
            _ if !is_header_name(name) => context.refuse(property, NOT_A_HEADER),
            "host" | "content-length" | "transfer-encoding" | "connection" => {
                context.refuse(property, format!("{name} follows from the request, and cannot be set."));
            }
            "authorization" | "cookie" | "x-api-key" | "api-key" if !value.contains("{{") => {
                let message = "This looks like a secret, which a package should not hold. Set authentication for it.";
                context.report(Diagnostic::warning(message).at(property));
            }
            _ => {}
        }
    }

    /// `None` if anything is wrong, which it reports. It reaches nothing.
    pub fn caller(
        &self,
        context: &mut Context,
        variables: &mut Variables,
        (access, concurrency): (&Access, u32),
        fallback: Option<&str>,
    ) -> Option<Caller> {
        let site = self.site().map_err(|why| context.refuse("url", format!("This cannot be used: {why}."))).ok();
        let url = variables.compile(context, self.url.trim(), Format::Address, "url");
        let shown = variables.reads();
        let mut headers = Vec::new();
        for (at, header) in self.headers.iter().enumerate() {
            Self::check_header(context, header, &format!("headers[{at}].name"));
            let value = variables.compile(context, &header.value, Format::Header, &format!("headers[{at}].value"));
            headers.extend(value.map(|value| (header.name.clone(), value)));
        }
        let format = match self.body_format {
            BodyFormat::Json => Format::Json,
            BodyFormat::Xml | BodyFormat::Soap | BodyFormat::Soap12 => Format::Xml,
            BodyFormat::Form => Format::Form,
            BodyFormat::Text => Format::Text,
        };
        let source = self.body(fallback).map(|body| if format == Format::Text { body } else { body.trim() });
        let body = source.and_then(|source| variables.compile(context, source, format, "body"));
        let (site, pretence) = (site?, self.test_answer.as_deref().map(str::to_owned));
        if pretence.is_some() {
            let message = "Nothing is sent while test_answer stands in for the service. Remove it to call that.";
            context.report(Diagnostic::warning(message).at("test_answer"));
        }
        let client = access.client(context, &site, concurrency);
        let (method, is_soap) =
            (self.method(fallback), matches!(self.body_format, BodyFormat::Soap | BodyFormat::Soap12));
        let fixed_headers = if body.is_some() { self.fixed_headers() } else { Vec::new() };
        Some(Caller { client, site, method, url: url?, headers, fixed_headers, body, is_soap, pretence, shown })
            .filter(|_| !context.has_errors())
    }
}
