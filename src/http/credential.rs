//! What proves to a service who is calling.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::formats::xml;
use crate::values::nested::json_text;

#[derive(Clone, Default)]
pub enum Credential {
    #[default]
    None,
    Basic {
        user: String,
        password: String,
    },
    Bearer(String),
    Header {
        name: String,
        key: String,
    },
    Query {
        name: String,
        key: String,
    },
}

impl Credential {
    pub(super) fn header(&self) -> Option<(String, String)> {
        let authorization = |value| Some(("Authorization".to_owned(), value));
        match self {
            Self::Basic { user, password } => {
                authorization(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
            }
            Self::Bearer(token) => authorization(format!("Bearer {token}")),
            Self::Header { name, key } => Some((name.clone(), key.clone())),
            Self::None | Self::Query { .. } => None,
        }
    }

    /// The ways in which a service might repeat the secret.
    pub(super) fn spellings(&self) -> Vec<String> {
        let secret = match self {
            Self::None => return Vec::new(),
            Self::Basic { password: secret, .. } | Self::Bearer(secret) => secret,
            Self::Header { key, .. } | Self::Query { key, .. } => key,
        };
        let sent = self.header().and_then(|(_, value)| Some(value.strip_prefix("Basic ")?.to_owned()));
        let in_json = json_text(secret);
        let in_json = &in_json[1..in_json.len() - 1];
        let in_query = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let in_xml = xml::escaped(secret).ok();
        let all = [in_query, in_json.replace('/', "\\/"), in_json.to_owned(), secret.clone()];
        sent.into_iter().chain(in_xml).chain(all).filter(|spelling| !spelling.is_empty()).collect()
    }
}
