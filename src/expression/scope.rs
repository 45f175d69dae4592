//! What an expression can see: the run's parameters and clock, and the columns of its node.

use std::sync::Arc;

use chrono::{DateTime, Datelike, Local};

use super::Dialect;
use super::macros::Macro;
use super::window::Frame;
use crate::values::Values;
use crate::values::convert::{Rules, Surplus};
use crate::values::parse::DateOrder;
use crate::values::{Scalar, Schema, Stamp, Type, Width, calendar};

/// What every expression of a run shares.
#[derive(Clone, Debug)]
pub struct Scope {
    pub dialect: Dialect,
    /// Each holds one value.
    pub parameters: Vec<(String, Values)>,
    pub package_name: String,
    /// The clock is read once, so that every row of a run agrees.
    pub(super) now: DateTime<Local>,
    run: uuid::Uuid,
}

impl Scope {
    /// The names after `System::`.
    pub const SYSTEM: [&str; 6] =
        ["PackageName", "StartTime", "ContainerStartTime", "MachineName", "UserName", "ExecutionInstanceGUID"];

    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            parameters: Vec::new(),
            package_name: String::new(),
            now: Local::now(),
            run: uuid::Uuid::new_v4(),
        }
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

    pub(super) fn system_variable(&self, name: &str) -> Option<(Type, Scalar<'static>)> {
        let text = match name {
            "StartTime" | "ContainerStartTime" => return Some(self.clock(false)),
            "PackageName" => self.package_name.clone(),
            "MachineName" => gethostname::gethostname().to_string_lossy().into_owned(),
            "UserName" => std::env::var(if cfg!(windows) { "USERNAME" } else { "USER" }).unwrap_or_default(),
            "ExecutionInstanceGUID" => format!("{:X}", self.run.braced()),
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
        Self { scope, schema, carried: &[], frame: None, macros: &[], members: &[], copies: 1, seed: "" }
    }
}
