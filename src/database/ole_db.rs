//! The connection strings of OLE DB and ADO.NET, and what they are for ODBC.

use std::sync::LazyLock;

use regex::Regex;

use crate::values::pattern;

const SQL_SERVER: &str = "{ODBC Driver 18 for SQL Server}";
const SERVER: [&str; 5] = ["data source", "server", "address", "addr", "host"];
const USER: [&str; 4] = ["user id", "uid", "user", "username"];
const WINDOWS_LOGIN: [&str; 2] = ["integrated security", "trusted_connection"];
/// What a provider's name holds, the driver that reaches the same database, and its key for the data source.
const DRIVERS: [(&[&str], &str, &str); 4] = [
    (&["jet.oledb", "ace.oledb"], "{Microsoft Access Driver (*.mdb, *.accdb)}", "DBQ"),
    (&["oracle", "oraoledb", "msdaora"], "{Oracle}", "DBQ"),
    (&["mysql"], "{MySQL ODBC 8.0 Unicode Driver}", "Server"),
    (&["npgsql", "postgres", "pgnp"], "{PostgreSQL Unicode}", "Server"),
];

/// Each key, with its value as it is written.
pub struct Pairs(Vec<(String, String)>);

fn is_password(key: &str) -> bool {
    ["password", "pwd", "secret", "token"].iter().any(|word| key.to_lowercase().contains(word))
}

impl Pairs {
    pub fn of(text: &str) -> Self {
        static PAIR: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"([^=;]+)=\s*("(?:[^"]|"")*"|'(?:[^']|'')*'|\{(?:[^}]|\}\})*\}|[^;]*)"#));
        Self(PAIR.captures_iter(text).map(|found| (found[1].trim().to_owned(), found[2].trim().to_owned())).collect())
    }

    /// The last value under any of these keys, without its quotes.
    pub fn get(&self, keys: &[&str]) -> Option<&str> {
        let (_, value) = self.0.iter().rfind(|(own, _)| keys.iter().any(|key| own.eq_ignore_ascii_case(key)))?;
        Some(value.trim_matches(['"', '\''])).filter(|value| !value.is_empty())
    }

    pub fn user(&self) -> Option<&str> {
        self.get(&USER)
    }

    pub fn has_password(&self) -> bool {
        self.0.iter().any(|(key, _)| is_password(key))
    }

    pub fn is_windows_login(&self) -> bool {
        self.get(&WINDOWS_LOGIN).is_some_and(|value| ["sspi", "true", "yes"].contains(&&*value.to_lowercase()))
    }

    /// Whether it is for OLE DB or ADO.NET, and no ODBC driver would take it.
    pub fn is_foreign(&self) -> bool {
        self.get(&["driver", "dsn", "filedsn"]).is_none() && self.get(&SERVER).is_some()
    }

    /// The string again, without these keys and without any password.
    pub fn without(&self, keys: &[&str]) -> String {
        let is_left_out = |own: &str| is_password(own) || keys.iter().any(|key| own.eq_ignore_ascii_case(key));
        let kept =
            self.0.iter().filter(|(key, value)| !is_left_out(key) && !Self::of(value.trim_matches('"')).has_password());
        kept.map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(";")
    }

    /// The same database for ODBC, without the login, and whether its driver is a guess. `class` is ADO.NET's.
    pub fn for_odbc(&self, class: &str) -> (String, bool) {
        let provider = self.get(&["provider"]).unwrap_or(class).to_lowercase();
        let login = [&USER[..], &WINDOWS_LOGIN, &["provider"]].concat();
        let source = self.get(&SERVER).unwrap_or_default();
        if provider.contains("msdasql") {
            let inner = Self::of(self.get(&["extended properties"]).unwrap_or_default()).without(&login);
            return (if source.is_empty() { inner } else { format!("DSN={source}") }, false);
        }
        if !self.is_foreign() && !self.0.is_empty() {
            return (self.without(&login), false);
        }
        let known = DRIVERS.iter().find(|(words, ..)| words.iter().any(|word| provider.contains(word)));
        let is_sql_server = ["sqlncli", "oledbsql", "sqloledb", "sqlclient"].iter().any(|word| provider.contains(word))
            || ["", "oledb"].contains(&&*provider);
        let (driver, key) = known.map_or((SQL_SERVER, "Server"), |(_, driver, key)| (driver, key));
        // The older providers encrypt only when they are told to, and this driver unless it is told not to.
        let flag = |keys: &[&str]| {
            self.get(keys).is_some_and(|value| !["false", "no", "optional"].contains(&&*value.to_lowercase()))
        };
        let encrypts = flag(&["encrypt", "use encryption for data"]) || provider.contains("oledbsql19");
        let parts = [
            Some(("Driver", driver)),
            Some((key, if source == "." { "localhost" } else { source })),
            self.get(&["port"]).map(|port| ("Port", port)),
            self.get(&["initial catalog", "database"]).map(|name| ("Database", name)),
            (known.is_none() && !encrypts && !source.contains(".windows.net")).then_some(("Encrypt", "optional")),
            flag(&["trustservercertificate", "trust server certificate"]).then_some(("TrustServerCertificate", "yes")),
        ];
        let spelt =
            parts.into_iter().flatten().map(|(key, value)| match key != "Driver" && value.contains([';', '{', '}']) {
                true => format!("{key}={{{}}}", value.replace('}', "}}")),
                false => format!("{key}={value}"),
            });
        (spelt.collect::<Vec<_>>().join(";"), !is_sql_server)
    }
}
