//! Where a database is, and how to log in.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Those that were typed into the designer, by [`Address::identity`]. So none is ever sent to another server.
pub type Passwords = HashMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub place: Place,
    pub user: Option<String>,
    pub password_env: Option<String>,
    /// The longest that one statement may take.
    pub timeout: Option<Duration>,
    /// Another connection of the run may reach the same database, and hold a lock that this one would wait for for ever.
    pub may_block_itself: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Sqlite(PathBuf),
    Postgres(Server),
    /// A connection string without the login.
    Odbc(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Server {
    pub host: String,
    pub port: u16,
    pub database: String,
    pub tls: Option<Tls>,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tls {
    /// Encrypt, and check the server's certificate and name.
    #[schemars(title = "Encrypt and verify")]
    Verify,
    /// Encrypt, but believe any certificate.
    #[schemars(title = "Only encrypt")]
    Encrypt,
    /// Send everything in the clear.
    Off,
}

impl Address {
    /// The same for two connections that one transaction can serve, and that one password may be sent to.
    pub fn identity(&self) -> String {
        format!(
            "{} {:?}",
            self.location(),
            if let Place::Postgres(server) = &self.place { Some((server.tls, &server.ca_file)) } else { None }
        )
    }

    /// Marks store a digest of this.
    pub fn location(&self) -> String {
        match &self.place {
            Place::Sqlite(file) => file.display().to_string(),
            Place::Postgres(Server { host, port, database, .. }) => {
                format!("{host} {port} {database} {}", self.user.as_deref().unwrap_or_default())
            }
            Place::Odbc(text) => format!("{text} {}", self.user.as_deref().unwrap_or_default()),
        }
    }

    /// Whether both could be the same database on a server, under other names.
    pub fn may_be(&self, other: &Self) -> bool {
        match (&self.place, &other.place) {
            (Place::Postgres(own), Place::Postgres(other)) => own.database == other.database,
            _ => self.file().or(other.file()).is_none(),
        }
    }

    pub fn password(&self, typed: &Passwords) -> Option<String> {
        typed.get(&self.identity()).cloned().or_else(|| std::env::var(self.password_env.as_ref()?).ok())
    }

    pub fn lacks_password(&self, typed: &Passwords) -> bool {
        self.password_env.is_some() && self.password(typed).is_none()
    }

    pub fn file(&self) -> Option<&PathBuf> {
        if let Place::Sqlite(file) = &self.place { Some(file) } else { None }
    }
}
