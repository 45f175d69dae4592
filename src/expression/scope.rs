//! What an expression can see: the run's parameters and clock, and the columns of its node.

use std::sync::Arc;

use chrono::{DateTime, Datelike, Local};
use indexmap::IndexMap;
use md5::{Digest, Md5};

use super::Dialect;
use super::functions::Sight;
use super::lookups::Callable;
use super::macros::Macro;
use super::totals::Grouping;
use super::window::Frame;
use crate::values::Values;
use crate::values::convert::{Rules, Surplus};
use crate::values::parse::DateOrder;
use crate::values::{Scalar, Schema, Stamp, Type, Width, calendar};

/// What every expression of a run shares.
#[derive(Clone)]
pub struct Scope {
    pub dialect: Dialect,
    /// Each holds one value.
    pub parameters: Vec<(String, Values)>,
    /// By the names of their nodes.
    pub lookups: IndexMap<String, Arc<Callable>>,
    pub package_name: String,
    /// A digest of the package's parameters and nodes.
    pub version: uuid::Uuid,
    /// The clock is read once, so that every row of a run agrees.
    pub now: DateTime<Local>,
    pub run: uuid::Uuid,
    /// In a failure branch, the node that has failed and its message.
    pub failure: Option<[String; 2]>,
}

/// What a node that has finished gives to the expressions of later ones.
#[derive(Clone)]
pub enum Gift {
    Parameter(String, Values),
    Lookup(String, Arc<Callable>),
}

impl std::fmt::Debug for Gift {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Parameter(name, _) | Self::Lookup(name, _)) = self;
        write!(f, "Gift({name})")
    }
}

impl Scope {
    /// The names after `System::`.
    pub const SYSTEM: [&str; 8] = [
        "PackageName",
        "StartTime",
        "ContainerStartTime",
        "MachineName",
        "UserName",
        "ExecutionInstanceGUID",
        "SourceName",
        "ErrorDescription",
    ];

    /// Whether a parameter of this name tells of a failure, and so has its value only then.
    pub fn tells_of_failure(name: &str) -> bool {
        matches!(name.trim_start_matches("System::"), "SourceName" | "ErrorDescription")
    }

    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            parameters: Vec::new(),
            lookups: IndexMap::new(),
            package_name: String::new(),
            version: uuid::Uuid::nil(),
            now: Local::now(),
            run: uuid::Uuid::new_v4(),
            failure: None,
        }
    }

    /// A GUID that only this text gives.
    pub fn digest(text: &str) -> uuid::Uuid {
        uuid::Builder::from_md5_bytes(Md5::digest(text).into()).into_uuid()
    }

    pub fn take(&mut self, gift: Gift) {
        match gift {
            Gift::Parameter(name, value) => {
                self.parameters
                    .iter_mut()
                    .filter(|(known, _)| *known == name)
                    .for_each(|(_, old)| *old = value.clone());
            }
            Gift::Lookup(name, lookup) => drop(self.lookups.insert(name, lookup)),
        }
    }

    pub fn parameter(&self, name: &str) -> Option<&Values> {
        self.parameters.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    pub fn is_ssis(&self) -> bool {
        self.dialect == Dialect::Ssis
    }

    pub fn cast_rules(&self) -> Rules {
        let now = calendar::to_micros(self.now.naive_local());
        match self.dialect {
            Dialect::Default => Rules { surplus: Surplus::Round, date_order: None, now },
            Dialect::Ssis => Rules { surplus: Surplus::Ssis, date_order: Some(DateOrder::Mdy), now },
        }
    }

    pub fn this_year(&self) -> u32 {
        self.now.year().unsigned_abs()
    }

    /// The type of a count or a position.
    pub(super) fn count_type(&self) -> Type {
        if self.is_ssis() { Type::Integer(Width::I4) } else { Type::INTEGER }
    }

    /// The type of text of at most that length. Only the SSIS dialect keeps track, and only as far as a column holds.
    pub(super) fn text_type(&self, length: Option<impl TryInto<u32>>) -> Type {
        let length =
            length.and_then(|length| length.try_into().ok()).filter(|length| self.is_ssis() && *length <= 4000);
        Type::Text { length: length.map(|length| length.max(1)), code_page: None }
    }

    /// The start of the run, to the millisecond.
    pub(super) fn clock(&self, utc: bool) -> (Type, Scalar<'static>) {
        let now = if utc { self.now.naive_utc() } else { self.now.naive_local() };
        let kind = if self.is_ssis() { Type::Datetime(Stamp::Milliseconds) } else { Type::DATETIME };
        (kind, (calendar::to_micros(now) / 1000 * 1000).into())
    }

    pub fn system_variable(&self, name: &str) -> Option<(Type, Scalar<'static>)> {
        let text = match name {
            "StartTime" | "ContainerStartTime" => return Some(self.clock(false)),
            "PackageName" => self.package_name.clone(),
            "MachineName" => gethostname::gethostname().to_string_lossy().into_owned(),
            "UserName" => std::env::var(if cfg!(windows) { "USERNAME" } else { "USER" }).unwrap_or_default(),
            "ExecutionInstanceGUID" => format!("{:X}", self.run.braced()),
            "SourceName" => self.failure.as_ref().map(|[node, _]| node.clone()).unwrap_or_default(),
            "ErrorDescription" => self.failure.as_ref().map(|[_, message]| message.clone()).unwrap_or_default(),
            _ => return None,
        };
        Some((Type::TEXT, text.into()))
    }
}

/// What one expression of a node can see.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub scope: &'a Scope,
    pub schema: &'a Schema,
    /// The node's variables that are read as they stand, by their numbers. They hide columns of the same name.
    pub carried: &'a [Option<(Arc<str>, Type)>],
    /// The frame of the node's window, if the node can see its rows in order.
    pub frame: Option<Frame>,
    pub grouping: Option<Grouping<'a>>,
    /// Totals take NULL for 0.
    pub nulls_as_zero: bool,
    pub macros: &'a [Macro],
    /// The macros that stand for one of their members here, and which.
    pub members: &'a [(&'a str, usize)],
    /// How many columns macros make of this expression.
    pub copies: usize,
    /// Sets this expression's random numbers apart from those of others.
    pub seed: &'a str,
}

impl<'a> Setting<'a> {
    pub fn new(schema: &'a Schema, scope: &'a Scope) -> Self {
        let (frame, grouping, nulls_as_zero) = (None, None, false);
        Self {
            scope,
            schema,
            carried: &[],
            frame,
            grouping,
            nulls_as_zero,
            macros: &[],
            members: &[],
            copies: 1,
            seed: "",
        }
    }

    pub fn sight(&self) -> Sight {
        match (self.grouping, self.frame) {
            (Some(_), _) => Sight::Groups,
            (_, Some(_)) => Sight::OtherRows,
            _ => Sight::OneRow,
        }
    }
}
