//! Functions with `OVER`.

use std::ops::Range;

use polars::prelude::{IdxCa, IdxSize};
use serde_json::json;
use sqlparser::ast::{Function, Ident, NamedWindowDefinition, NamedWindowExpr, Spanned, WindowFrame, WindowFrameBound};
use sqlparser::ast::{WindowFrameUnits, WindowSpec, WindowType};
use sqlparser::tokenizer::Span;

use super::calls::Call;
use super::planner::Planner;
use super::query::sort_key;
use super::reading::{Planned, Problem, refuse};
use super::relation::{Relation, field, is_same};
use crate::expression::window::{Frame, Start};
use crate::expression::{Formula, Setting};
use crate::nodes::prelude::*;
use crate::nodes::support::window::{Arrangement, Window};
use crate::values::Computed;

/// Those that expressions lack.
pub const OWN_FUNCTIONS: [&str; 6] = ["FIRST_VALUE", "LAST_VALUE", "NTH_VALUE", "NTILE", "PERCENT_RANK", "CUME_DIST"];

enum Kernel {
    Formula(Box<Formula>),
    /// The value in the frame's row of this number, counted from 0, or else in its last.
    Pick(Field, Option<usize>),
    Tile(usize),
    PercentRank,
    CumulativeShare,
}

#[derive(Clone, Copy)]
struct Bounds {
    frame: Frame,
    /// The current row counts together with those that tie with it, as in `RANGE`.
    takes_ties: bool,
}

/// For each row, the rows from the last that `begins` something up to the next.
fn stretches(starts: &[Start], begins: fn(&Start) -> bool) -> Vec<Range<usize>> {
    let mut all = Vec::with_capacity(starts.len());
    for stretch in starts.chunk_by(|_, next| !begins(next)) {
        all.extend(std::iter::repeat_n(all.len()..all.len() + stretch.len(), stretch.len()));
    }
    all
}

impl Kernel {
    /// The rows are in the window's order.
    fn run(&self, batch: &DataFrame, starts: &[Start], Bounds { frame, takes_ties }: Bounds) -> PolarsResult<Computed> {
        let (partitions, ties) =
            (stretches(starts, |own| *own == Start::Partition), stretches(starts, |own| *own != Start::Tie));
        let rows = || partitions.iter().zip(&ties).enumerate();
        let frames = rows().map(|(row, (all, ties))| {
            let at = |offset: i64| (row as i64).saturating_add(offset).clamp(all.start as i64, all.end as i64) as usize;
            let start = frame.start.map_or(all.start, |offset| if takes_ties { ties.start } else { at(offset) });
            start..frame.end.map_or(all.end, |offset| if takes_ties { ties.end } else { at(offset.saturating_add(1)) })
        });
        let gather = |values: &Values, nth: Option<usize>| {
            let rows =
                frames.clone().map(|mut rows| if let Some(nth) = nth { rows.nth(nth) } else { rows.next_back() });
            values.gather(&rows.map(|row| Some(row? as IdxSize)).collect::<IdxCa>())
        };
        let shares = |share: fn(&Range<usize>, &Range<usize>) -> f64| {
            Values::from_cells(Type::Float, rows().map(|(_, (all, ties))| Some(share(all, ties))))
        };
        Ok(match self {
            Self::Formula(formula) => {
                let mut computed = formula.evaluate(batch)?;
                // All rows that tie get the total of the one among them that has seen the others.
                if takes_ties && formula.uses_frame() {
                    computed.values = gather(&computed.values, frame.start.map(|_| 0))?;
                }
                return Ok(computed);
            }
            Self::Pick(field, nth) => gather(&Values::of(batch, field)?, *nth)?,
            Self::Tile(tiles) => {
                let tile = |(row, (all, _)): (usize, (&Range<usize>, _))| {
                    let (at, size, larger) = (row - all.start, all.len() / tiles, all.len() % tiles);
                    Some(1 + if at < larger * (size + 1) { at / (size + 1) } else { (at - larger) / size } as i64)
                };
                Values::from_cells(Type::INTEGER, rows().map(tile))?
            }
            Self::PercentRank => shares(|all, ties| (ties.start - all.start) as f64 / (all.len() - 1).max(1) as f64)?,
            Self::CumulativeShare => shares(|all, ties| (ties.end - all.start) as f64 / all.len() as f64)?,
        }
        .into())
    }
}

/// A named window with all that it takes from those before it.
fn named(name: &Ident, known: &[NamedWindowDefinition]) -> Planned<WindowSpec> {
    let at = known.iter().position(|own| is_same(&own.0.value, &name.value));
    let at = at.ok_or_else(|| {
        Problem::new(name.span, format!("There is no window {name}. Define it with WINDOW {name} AS (…)."))
    })?;
    match &known[at].1 {
        NamedWindowExpr::NamedWindow(other) => named(other, &known[..at]),
        NamedWindowExpr::WindowSpec(own) => completed(own, &known[..at]),
    }
}

fn completed(window: &WindowSpec, known: &[NamedWindowDefinition]) -> Planned<WindowSpec> {
    let Some(name) = &window.window_name else { return Ok(window.clone()) };
    let mut base = named(name, known)?;
    if !window.partition_by.is_empty() || !window.order_by.is_empty() && !base.order_by.is_empty() {
        return Err(Problem::new(
            name.span,
            format!("A window that builds on {name} can add only an order or a frame that it lacks."),
        ));
    }
    base.order_by.extend(window.order_by.clone());
    Ok(WindowSpec { window_frame: window.window_frame.clone().or(base.window_frame.take()), ..base })
}

impl Planner<'_, '_> {
    fn bounds(&mut self, frame: Option<&WindowFrame>, span: Span) -> Planned<Bounds> {
        use WindowFrameBound::*;
        let Some(frame) = frame else {
            return Ok(Bounds { frame: Frame { start: None, end: Some(0) }, takes_ties: true });
        };
        let (first, last) = (&frame.start_bound, frame.end_bound.as_ref().unwrap_or(&CurrentRow));
        let [start, end] = [first, last].map(|bound| match bound {
            CurrentRow => Ok(Some(0)),
            Preceding(rows) => rows.as_ref().map(|rows| Ok(-self.count(rows)?)).transpose(),
            Following(rows) => rows.as_ref().map(|rows| self.count(rows)).transpose(),
        });
        let (start, end, takes_ties) = (start?, end?, frame.units != WindowFrameUnits::Rows);
        if *first == Following(None)
            || *last == Preceding(None)
            || start.zip(end).is_some_and(|(start, end)| start > end)
        {
            return Err(Problem::new(span, "The frame ends before it starts."));
        }
        if takes_ties && !matches!((start, end), (None, None | Some(0)) | (Some(0), None)) {
            return Err(Problem::unsupported(span, format!("{} BETWEEN {first} AND {last}", frame.units)));
        }
        Ok(Bounds { frame: Frame { start, end }, takes_ties })
    }

    fn kernel(&mut self, function: &Function, call: &Call, frame: Frame, rows: &mut Relation) -> Planned<Kernel> {
        let (span, name) = (function.span(), &*call.name);
        let skips_nulls = call.ignores_nulls && ["FIRST_VALUE", "LAST_VALUE"].contains(&name);
        refuse(
            function,
            [
                (call.is_distinct, "DISTINCT with OVER"),
                (!call.order.is_empty(), "ORDER BY within a function with OVER"),
                (call.ignores_nulls && !skips_nulls, "IGNORE NULLS, other than for FIRST_VALUE and LAST_VALUE,"),
                (call.filter.is_some() && !call.is_total(), "FILTER for a function that is no total"),
            ],
        )?;
        let mut positive = |tree| {
            usize::try_from(self.count(tree)?)
                .ok()
                .filter(|count| *count > 0)
                .ok_or_else(|| Problem::new(span, "The number must be 1 or more."))
        };
        let (value, nth) = match (name, &call.arguments[..]) {
            ("NTILE", [tiles]) => return Ok(Kernel::Tile(positive(tiles)?)),
            ("PERCENT_RANK", []) => return Ok(Kernel::PercentRank),
            ("CUME_DIST", []) => return Ok(Kernel::CumulativeShare),
            ("NTH_VALUE", [value, nth]) => (value, Some(positive(nth)? - 1)),
            ("FIRST_VALUE" | "LAST_VALUE", [value]) if !skips_nulls => (value, (name == "FIRST_VALUE").then_some(0)),
            _ if OWN_FUNCTIONS.contains(&name) && !skips_nulls => {
                return Err(Problem::new(span, format!("{name} takes other arguments than these.")));
            }
            _ => return Ok(Kernel::Formula(self.formula(function, call, frame, rows)?.into())),
        };
        let id = self.value(value, rows)?;
        Ok(Kernel::Pick(field(&rows.stream, &id), nth))
    }

    fn formula(&mut self, function: &Function, call: &Call, frame: Frame, rows: &mut Relation) -> Planned<Formula> {
        let (span, arguments) = (function.span(), self.terms(call.arguments.iter().copied(), rows)?);
        let name = call.name.trim_end_matches("_VALUE");
        if !super::calls::is_of(crate::expression::functions::Sight::OtherRows, name) {
            return Err(Problem::unsupported(span, format!("{} with OVER", function.name)));
        }
        let text = match call.is_total() {
            true => call.total(arguments, &self.terms(call.filter, rows)?, function)?,
            false => format!("{name}({})", arguments.join(", ")),
        };
        self.check_grouped(rows, &text, span)?;
        self.compile(&text, span, &rows.stream.schema, |setting| Setting { frame: Some(frame), ..setting })
    }

    /// With the number of its keys that make a partition.
    fn arrangement(&mut self, window: &WindowSpec, span: Span, rows: &mut Relation) -> Planned<(Arrangement, usize)> {
        let (mut partition, mut order) = (indexmap::IndexSet::<String>::from_iter(rows.outer.ids()), Vec::new());
        for key in &window.partition_by {
            partition.insert(self.value(key, rows)?);
        }
        for key in &window.order_by {
            let key = sort_key(self.value(&key.expr, rows)?, key)?;
            order.push(json!({ "column": key.column, "descending": key.descending, "nulls": key.nulls }));
        }
        // Without an order, all rows tie.
        if order.is_empty() {
            order.push(json!({ "column": self.compute(rows, "0".to_owned(), span)? }));
        }
        let settings = json!({ "partition_by": Vec::from_iter(partition.iter().map(|id| json!({ "column": id }))), "order_by": order });
        let window =
            Window::deserialize(settings).map_err(|error| Problem::new(span, Diagnostic::internal(error).message))?;
        Ok((window.arrangement(self.context, &rows.stream.schema, true, true), partition.len()))
    }

    /// The id of a column with the function's values.
    pub fn window(
        &mut self,
        function: &Function,
        call: &Call,
        window: &WindowType,
        rows: &mut Relation,
    ) -> Planned<String> {
        let span = function.span();
        let message = "OVER can stand only in what is selected, in QUALIFY and in ORDER BY. To filter by it, use QUALIFY or a subquery.";
        let known = rows.windows.take().ok_or_else(|| Problem::new(span, message))?;
        let window = match window {
            WindowType::WindowSpec(own) => completed(own, &known)?,
            WindowType::NamedWindow(name) => named(name, &known)?,
        };
        let bounds = self.bounds(window.window_frame.as_ref(), span)?;
        let (kernel, (arrangement, partition_keys)) =
            (self.kernel(function, call, bounds.frame, rows)?, self.arrangement(&window, span, rows)?);
        rows.windows = Some(known);
        let (kind, reads) = match &kernel {
            Kernel::Formula(formula) => (formula.kind(), formula.columns()),
            Kernel::Pick(field, _) => (field.kind, vec![field.name.clone()]),
            Kernel::Tile(_) => (Type::INTEGER, Vec::new()),
            Kernel::PercentRank | Kernel::CumulativeShare => (Type::Float, Vec::new()),
        };
        rows.stream.frame = rows.stream.frame.with(arrangement.order.keys.clone());
        let step = RowStep {
            reads,
            reads_working: arrangement.order.by.names.clone(),
            pace: Pace::AtOnce,
            ..RowStep::default()
        };
        Ok(self.add(&mut rows.stream, (kind, step), span, move |batch| {
            let arranged = arrangement.arrange(batch)?;
            let Computed { values, faults } =
                kernel.run(&arranged.batch, &arrangement.order.starts(&arranged.batch, partition_keys)?, bounds)?;
            let faults = faults.into_iter().map(|(row, fault)| (arranged.input_row(row), fault)).collect();
            Ok(Computed { values: arranged.in_input_order(values)?, faults })
        }))
    }
}
