//! One exchange with a server.

use std::io::{ErrorKind, Read};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Error, Proxy};

use super::{Request, Response, is_local, shown};

/// The way to a service.
#[derive(Clone, Default)]
pub enum Route {
    /// Through the proxy that `HTTPS_PROXY` and its kin name, except to this computer.
    #[default]
    AsTheEnvironmentSays,
    Direct,
    Through(Proxy),
}

impl Route {
    pub fn through(proxy: &str) -> Result<Self, String> {
        super::address(proxy).map_err(|why| match proxy.contains('@') {
            true => "a package holds no password. Put the address into the variable HTTPS_PROXY".to_owned(),
            false => why,
        })?;
        Proxy::new(proxy).map(Self::Through).map_err(|error| error.to_string())
    }
}

/// Why there is no answer.
pub struct Breakdown {
    pub reason: String,
    /// Another try could go better.
    pub may_pass: bool,
    /// The server cannot have seen the request.
    pub is_unsent: bool,
}

#[derive(Clone)]
pub struct Wire {
    local: Agent,
    remote: Agent,
    timeout: Duration,
    most_megabytes: u32,
}

fn tls() -> TlsConfig {
    static ROOTS: LazyLock<RootCerts> = LazyLock::new(|| {
        rustls_native_certs::load_native_certs().certs.iter().map(|root| Certificate::from_der(root).to_owned()).into()
    });
    #[allow(deprecated, reason = "Polars builds ring already, and the other provider would be a second library in C")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    TlsConfig::builder().unversioned_rustls_crypto_provider(provider).root_certs(ROOTS.clone()).build()
}

impl Wire {
    pub fn new(route: &Route, timeout: Duration, most_megabytes: u32, connections: usize) -> Self {
        let agent = |proxy: Option<Proxy>| {
            let config = Agent::config_builder()
                .http_status_as_error(false)
                .max_redirects(0)
                .timeout_global(Some(timeout))
                .max_idle_connections(connections)
                .max_idle_connections_per_host(connections)
                .user_agent(concat!("Flumen/", env!("CARGO_PKG_VERSION")));
            config.proxy(proxy).tls_config(tls()).build().new_agent()
        };
        let (local, remote) = match route {
            Route::AsTheEnvironmentSays => (None, Proxy::try_from_env()),
            Route::Direct => (None, None),
            Route::Through(proxy) => (Some(proxy.clone()), Some(proxy.clone())),
        };
        Self { local: agent(local), remote: agent(remote), timeout, most_megabytes }
    }

    pub fn exchange(&self, request: &Request) -> Result<Response, Breakdown> {
        self.try_exchange(request).map_err(|error| self.explain(&error, request))
    }

    fn try_exchange(&self, Request { method, url, headers, body, .. }: &Request) -> Result<Response, Error> {
        let start = ureq::http::Request::builder().method(method).uri(&url[..url::Position::AfterQuery]);
        let head = headers.iter().fold(start, |head, (name, value)| head.header(name, value.as_bytes()));
        let agent = if is_local(url) { &self.local } else { &self.remote };
        let needs_length = matches!(method.as_str(), "POST" | "PUT" | "PATCH");
        let answer = match body.as_deref().or(needs_length.then_some("")) {
            Some(body) => agent.run(head.body(body)?),
            None => agent.run(head.body(())?),
        };
        // The limit counts what is unpacked.
        let ((head, stream), most, mut body) = (answer?.into_parts(), u64::from(self.most_megabytes) << 20, Vec::new());
        if stream.into_reader().take(most + 1).read_to_end(&mut body)? as u64 > most {
            return Err(Error::BodyExceedsLimit(most));
        }
        Ok(Response {
            status: head.status.as_u16(),
            url: url.clone(),
            headers: head.headers,
            body,
            remark: String::new(),
        })
    }

    fn explain(&self, error: &Error, request: &Request) -> Breakdown {
        let (seconds, megabytes) = (self.timeout.as_secs(), self.most_megabytes);
        let refusal = |error: &dyn std::fmt::Display| {
            format!("could not prove who it is ({error}). SSL_CERT_FILE can name a file of certificates to trust")
        };
        let (what, may_pass, is_unsent) = match error {
            Error::Timeout(_) => (format!("did not answer within the timeout of {seconds} s"), true, false),
            Error::BodyExceedsLimit(_) => {
                (format!("answered with more than {megabytes} MB. To allow that, raise max_megabytes"), false, false)
            }
            Error::HostNotFound => ("was not found. Check the host's name".to_owned(), false, true),
            Error::Rustls(error) => (refusal(error), false, true),
            Error::Io(error) if error.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()) => {
                (refusal(error), false, false)
            }
            Error::Io(error) if error.kind() == ErrorKind::ConnectionRefused => {
                ("refused the connection".to_owned(), true, true)
            }
            Error::Http(error) => (format!("cannot be sent this request: {error}"), false, true),
            Error::Io(error) => (format!("gave no answer: {error}"), true, false),
            other => (format!("gave no sound answer: {other}"), true, false),
        };
        Breakdown { reason: format!("{} {what}", shown(&request.url)), may_pass, is_unsent }
    }
}
