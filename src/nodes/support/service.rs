//! The settings of a kind that calls a web service, and the client that they make.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::secret::named_secret;
use super::settings::first_gap;
use crate::diagnostic::Diagnostic;
use crate::http::{self, Client, Credential, Options, Route, Url};
use crate::nodes::Context;

const MOST_AT_ONCE: u32 = 64;

/// Flatten it into a kind's settings. The kind's `reach`, `secrets` and `gap` must then answer for it.
#[derive(Deserialize, JsonSchema)]
pub struct Service {
    #[serde(flatten)]
    pub access: Access,
    /// How many requests may be under way at once. The rows keep their order. If this is not set, it is 4 for
    /// requests that only read, and 1 for those that write.
    #[schemars(title = "Requests at once", extend("section" = "Limits", "placeholder" = "Automatic"))]
    pub concurrency: Option<u32>,
}

/// All of [`Service`] that a kind needs whose requests follow one another.
#[derive(Deserialize, JsonSchema)]
pub struct Access {
    /// How the service is told who is calling.
    #[serde(default)]
    #[schemars(title = "Sign in with", extend("vendor" = ["Authentication"]))]
    authentication: Authentication,
    /// The name to sign in with.
    #[schemars(extend("when" = ["authentication", "basic"], "placeholder" = "The user's name"))]
    user: Option<String>,
    /// The name of the header or parameter that carries the key.
    #[schemars(title = "Name of the key", extend("when" = ["authentication", "key_header", "key_query"], "placeholder" = "Such as X-API-Key"))]
    key_name: Option<String>,
    /// The environment variable that holds the password, token or key. A package never holds the secret itself.
    #[schemars(title = "Secret variable", extend("editor" = "secret", "placeholder" = "Such as API_TOKEN", "when" = ["authentication", "basic", "bearer", "key_header", "key_query"]))]
    secret_env: Option<String>,
    /// A proxy such as `http://proxy:8080`, or `none`. If this is not set, `HTTPS_PROXY` and `NO_PROXY` decide.
    #[schemars(extend("vendor" = ["Proxy"], "advanced" = true, "placeholder" = "As the environment says"))]
    proxy: Option<String>,
    /// The seconds that one try may take, to the end of its answer.
    #[serde(default = "number::<30>")]
    #[schemars(title = "Timeout in seconds", extend("vendor" = ["Timeout"], "section" = "Limits"))]
    timeout: u32,
    /// How often a request is tried again after no answer, or after the status 408, 429 or 5xx. The pause doubles
    /// each time, unless the service names one in `Retry-After`.
    #[serde(default = "number::<3>")]
    #[schemars(extend("section" = "Limits"))]
    retries: u32,
    /// The most requests in a minute, evenly spaced. Retries count too.
    #[schemars(title = "Requests a minute", extend("section" = "Limits", "placeholder" = "No limit"))]
    per_minute: Option<u32>,
    /// The size of the largest answer that is taken, once it is unpacked.
    #[serde(default = "number::<64>")]
    #[schemars(title = "Largest answer in MB", extend("section" = "Limits", "advanced" = true))]
    max_megabytes: u32,
}

fn number<const N: u32>() -> u32 {
    N
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Authentication {
    /// It is not told.
    #[default]
    #[schemars(title = "Nothing")]
    None,
    /// HTTP's basic authentication.
    #[schemars(title = "User and password")]
    Basic,
    /// A token, sent as `Authorization: Bearer`.
    #[schemars(title = "Bearer token")]
    Bearer,
    /// A key in a header of its own.
    #[schemars(title = "Key in a header")]
    KeyHeader,
    /// A key as a parameter in the address.
    #[schemars(title = "Key in the address")]
    KeyQuery,
}

impl Service {
    pub fn secrets(&self) -> Vec<&str> {
        self.access.secrets()
    }

    pub fn gap(&self) -> Option<Diagnostic> {
        let is_odd = self.concurrency.is_some_and(|count| !(1..=MOST_AT_ONCE).contains(&count));
        self.access.gap().or_else(|| first_gap([(is_odd, "concurrency", "This must be from 1 to 64.")]))
    }

    /// For requests that only read. See [`Access::client`].
    pub fn client(&self, context: &mut Context, site: &Url) -> Client {
        self.access.client(context, site, self.for_requests(false).1)
    }

    /// With how many may be under way at once. Writes arrive in order unless the settings say otherwise.
    pub fn for_requests(&self, writes: bool) -> (&Access, u32) {
        (&self.access, self.concurrency.unwrap_or(if writes { 1 } else { 4 }))
    }
}

impl Access {
    pub fn secrets(&self) -> Vec<&str> {
        self.secret_env.as_deref().filter(|_| self.authentication != Authentication::None).into_iter().collect()
    }

    pub fn gap(&self) -> Option<Diagnostic> {
        use Authentication::*;
        let (how, user) = (self.authentication, self.user.as_deref().unwrap_or_default());
        let name = self.key_name.as_deref().unwrap_or_default();
        first_gap([
            (how == Basic && user.is_empty(), "user", "Fill in \"User\": the name to sign in with."),
            (how == Basic && user.contains(':'), "user", "A user's name cannot hold a colon."),
            (
                matches!(how, KeyHeader | KeyQuery) && name.is_empty(),
                "key_name",
                "Fill in \"Name of the key\": the header or parameter that carries it.",
            ),
            (how == KeyHeader && !is_header_name(name), "key_name", NOT_A_HEADER),
            (
                how != None && self.secret_env.as_ref().is_none_or(String::is_empty),
                "secret_env",
                "Fill in \"Secret variable\": the environment variable that holds the password, token or key.",
            ),
            (self.timeout == 0, "timeout", "This must be at least 1."),
            (self.per_minute == Some(0), "per_minute", "This must be at least 1. For no limit, leave it empty."),
            (self.max_megabytes == 0, "max_megabytes", "This must be at least 1."),
        ])
    }

    /// Reports a secret that is not set. It reaches nothing, so a check may call it. `site` is where it will send to.
    pub fn client(&self, context: &mut Context, site: &Url, concurrency: u32) -> Client {
        let route = match self.proxy.as_deref() {
            None | Some("") => Ok(Route::AsTheEnvironmentSays),
            Some("none") => Ok(Route::Direct),
            Some(proxy) => Route::through(proxy),
        };
        let route = route.unwrap_or_else(|why| {
            context.refuse("proxy", format!("This cannot be used: {why}."));
            Route::Direct
        });
        if self.authentication != Authentication::None && site.scheme() == "http" && !http::is_local(site) {
            let message = "The secret is sent unencrypted, since the address starts with http://. Use https://.";
            context.report(Diagnostic::warning(message).at("authentication"));
        }
        let options = Options {
            credential: self.credential(context).unwrap_or_default(),
            route,
            timeout: Duration::from_secs(self.timeout.into()),
            retries: self.retries,
            concurrency: concurrency as usize,
            per_minute: self.per_minute,
            most_megabytes: self.max_megabytes,
        };
        Client::new(options, context.around.space)
    }

    fn credential(&self, context: &mut Context) -> Option<Credential> {
        let secret = String::from_utf8(named_secret(context, self.secrets().first()?, "secret_env")?).ok();
        // A secret that was read from a file often still has its line end.
        let secret = secret.map(|secret| secret.trim_end_matches(['\r', '\n']).to_owned());
        let Some(key) = secret.filter(|secret| !secret.contains(char::is_control)) else {
            context.lack("secret_env", "The secret is not one line of text.");
            return None;
        };
        if matches!(self.authentication, Authentication::Bearer | Authentication::KeyHeader) && !key.is_ascii() {
            context.lack("secret_env", "The secret has a character outside ASCII, which a header cannot carry.");
            return None;
        }
        let name = self.key_name.clone().unwrap_or_default();
        Some(match self.authentication {
            Authentication::None => Credential::None,
            Authentication::Basic => Credential::Basic { user: self.user.clone()?, password: key },
            Authentication::Bearer => Credential::Bearer(key),
            Authentication::KeyHeader => Credential::Header { name, key },
            Authentication::KeyQuery => Credential::Query { name, key },
        })
    }
}

pub const NOT_A_HEADER: &str = "The name of a header is made of letters, digits and dashes, without a colon.";

pub fn is_header_name(name: &str) -> bool {
    ureq::http::HeaderName::from_bytes(name.as_bytes()).is_ok()
}
