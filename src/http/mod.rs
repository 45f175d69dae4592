//! Calls to web services: time limits, retries, a rate limit, and credentials that stay with their own site.

mod client;
mod credential;
mod message;
mod pace;
mod wire;

pub use client::{Client, Options};
pub use credential::Credential;
pub use message::{Failure, Request, Response, address, is_local, set_parameter, shown};
pub use ureq::http::Method;
pub use url::Url;
pub use wire::Route;
