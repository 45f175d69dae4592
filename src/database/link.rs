//! One connection for one run or preview. It opens when it is first used, and holds one transaction.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::transact::Remarks;
use super::{Address, Cause, Dialect, Driver, Failure, Passwords, Place, Tried, postgres, sqlite};
use crate::diagnostic::Diagnostic;
use crate::flow::{Done, Space, locked};

/// A larger file would take too long to copy for each preview.
const MOST_REHEARSED_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Write to a private copy.
    Rehearse,
}

impl Access {
    /// For a preview of nodes that write.
    pub fn for_preview(address: &Address) -> Self {
        let is_small = |file| std::fs::metadata(file).map_or(0, |found| found.len()) <= MOST_REHEARSED_BYTES;
        if address.file().is_some_and(is_small) { Self::Rehearse } else { Self::Read }
    }
}

enum State {
    New,
    Open(Box<dyn Driver>),
    Closed,
}

pub struct Link {
    pub name: String,
    pub access: Access,
    address: Address,
    password: Option<String>,
    space: Space,
    state: Mutex<State>,
    has_committed: AtomicBool,
    pub(super) remarks: Mutex<Remarks>,
}

impl Link {
    pub fn new(name: &str, address: Address, passwords: &Passwords, access: Access, space: &Space) -> Self {
        let (name, password, state) = (name.to_owned(), address.password(passwords), Mutex::new(State::New));
        Self {
            name,
            access,
            address,
            password,
            space: space.clone(),
            state,
            has_committed: false.into(),
            remarks: Mutex::default(),
        }
    }

    pub fn can_write(&self) -> bool {
        self.access != Access::Read
    }

    /// An SQLite file that a run has yet to make holds nothing.
    pub fn is_absent(&self) -> bool {
        self.access == Access::Read && self.address.file().is_some_and(|file| !file.exists())
    }

    pub fn check_password(&self) -> Done<()> {
        let Some(variable) = self.address.password_env.as_ref().filter(|_| self.password.is_none()) else {
            return Ok(());
        };
        let message = format!("The password of \"{}\" is missing. Set the environment variable {variable}.", self.name);
        Err(Diagnostic::error(message).at("connection"))
    }

    pub fn location(&self) -> String {
        let file = self.address.file().map(|file| crate::paths::real(file).display().to_string());
        file.unwrap_or_else(|| self.address.location())
    }

    fn open(&self) -> Tried<Box<dyn Driver>> {
        let Self { address, access, space, password, .. } = self;
        let mut driver: Box<dyn Driver> = match &address.place {
            Place::Sqlite(file) => Box::new(sqlite::Sqlite::open(file, address.timeout, *access, space)?),
            Place::Postgres(server) => {
                Box::new(postgres::Postgres::open(server, address, password.as_deref(), *access, space)?)
            }
            #[cfg(any(feature = "odbc", windows))]
            Place::Odbc(text) => Box::new(super::odbc::Odbc::open(text, address, password.as_deref(), *access, space)?),
            #[cfg(not(any(feature = "odbc", windows)))]
            Place::Odbc(_) => return Err(Failure::new("this Flumen has no ODBC. Build it with --features odbc")),
        };
        driver.begin().map(|()| driver)
    }

    /// A driver may quote what it was given.
    fn message(&self, text: &str) -> Diagnostic {
        let password = self.password.as_deref().filter(|password| !password.is_empty());
        // Only where it stands by itself, since stars inside other words would spell it out.
        let alone = password.and_then(|password| {
            fancy_regex::Regex::new(&format!(r"(?<!\w){}(?!\w)", fancy_regex::escape(password))).ok()
        });
        let text = alone.map_or(text.to_owned(), |password| password.replace_all(text, "***").into_owned());
        Diagnostic::error(if text.ends_with(['.', '?']) { text } else { text + "." })
    }

    /// Nothing else uses the connection meanwhile. A failure is blamed on the property.
    pub fn with<T>(&self, property: &str, work: impl FnOnce(&mut dyn Driver) -> Tried<T>) -> Done<T> {
        let state = &mut *locked(&self.state);
        if let State::New = state {
            self.check_password()?;
            let cannot_open = |failure: Failure| format!("Cannot connect to \"{}\": {}", self.name, failure.message);
            *state = State::Open(self.open().map_err(|failure| self.message(&cannot_open(failure)).at("connection"))?);
        }
        let State::Open(driver) = state else { return Err(Diagnostic::error("The database is not called here.")) };
        work(&mut **driver).map_err(|failure| match failure.cause {
            Cause::Silence => {
                self.message(&format!("\"{}\" broke off: {}", self.name, failure.message)).at("connection")
            }
            _ => self.message(&failure.message).at(property),
        })
    }

    pub fn dialect(&self) -> Done<Dialect> {
        self.with("connection", |driver| Ok(driver.dialect()))
    }

    /// Commits what a run has done so far.
    pub fn commit_early(&self, driver: &mut dyn Driver) -> Tried<()> {
        if self.access != Access::Write {
            return Ok(());
        }
        self.try_commit(driver).and_then(|()| driver.begin())
    }

    fn try_commit(&self, driver: &mut dyn Driver) -> Tried<()> {
        let result = driver.commit();
        let may_stand = result.as_ref().err().is_none_or(|failure| failure.cause == Cause::Silence);
        self.has_committed.fetch_or(may_stand, Ordering::Relaxed);
        result
    }

    /// Whether it has a transaction that may hold changes.
    pub fn is_pending(&self) -> bool {
        self.access == Access::Write && matches!(*locked(&self.state), State::Open(_))
    }

    /// Finds out all that can be known of whether a commit will succeed.
    pub fn prepare_commit(&self) -> Done<()> {
        self.with("connection", |driver| match driver.dialect() {
            Dialect::Postgres => driver.execute("set constraints all immediate").map(drop),
            _ => Ok(()),
        })
    }

    pub fn commit(&self) -> Done<()> {
        self.with("connection", |driver| self.try_commit(driver))
    }

    /// Whether the database holds, or may hold, changes of this run.
    pub fn has_committed(&self) -> bool {
        self.has_committed.load(Ordering::Relaxed)
    }

    /// After a commit, for a run that goes on. It connects again when it is next used.
    pub fn start_afresh(&self) {
        *locked(&self.state) = State::New;
    }

    /// Rolls back what is not committed.
    pub fn close(&self) {
        *locked(&self.state) = State::Closed;
    }
}
