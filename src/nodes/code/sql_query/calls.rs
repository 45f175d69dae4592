//! Calls of functions: which sort each is, and SQL's names for those that expressions have.

use sqlparser::ast::{DuplicateTreatment, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentClause};
use sqlparser::ast::{FunctionArguments, NullTreatment, OrderByExpr, Spanned};

use super::planner::Planner;
use super::reading::{Planned, Problem};
use super::relation::{Relation, read};
use super::terms::in_quotes;
use crate::expression::functions::{GROUPS, Sight};

/// A call, taken apart.
pub struct Call<'t> {
    /// As an expression has it.
    pub name: String,
    pub arguments: Vec<&'t Expr>,
    pub is_distinct: bool,
    pub ignores_nulls: bool,
    pub order: &'t [OrderByExpr],
    pub filter: Option<&'t Expr>,
}

/// SQL's own name for a function, and Flumen's.
const NAMES: [[&str; 2]; 8] = [
    ["CHAR_LENGTH", "LEN"],
    ["CHARACTER_LENGTH", "LEN"],
    ["STRPOS", "INSTR"],
    ["ANY_VALUE", "FIRST"],
    ["GROUP_CONCAT", "STRING_AGG"],
    ["LISTAGG", "STRING_AGG"],
    ["VAR_SAMP", "VARIANCE"],
    ["STDDEV_SAMP", "STDDEV"],
];

pub fn is_of(sight: Sight, name: &str) -> bool {
    let mut functions = GROUPS.iter().filter(|group| group.sight == sight).flat_map(|group| group.functions());
    functions.any(|function| function.names().any(|known| known == name))
}

impl<'t> Call<'t> {
    pub fn of(function: &'t Function) -> Planned<Self> {
        let (name, unsupported) =
            (function.name.to_string().to_uppercase(), || Problem::unsupported(function.span(), function));
        let name = NAMES.iter().find(|[sql, _]| *sql == name).map_or(name, |[_, own]| (*own).to_owned());
        let (mut arguments, mut is_distinct, mut nulls, mut order) =
            (Vec::new(), false, function.null_treatment, &function.within_group[..]);
        if let FunctionArguments::List(list) = &function.args {
            is_distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
            for argument in &list.args {
                match argument {
                    FunctionArg::Unnamed(FunctionArgExpr::Expr(tree)) => arguments.push(tree),
                    FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if name == "COUNT" && list.args.len() == 1 => {}
                    _ => return Err(unsupported()),
                }
            }
            for clause in &list.clauses {
                match clause {
                    FunctionArgumentClause::IgnoreOrRespectNulls(own) => nulls = Some(*own),
                    FunctionArgumentClause::OrderBy(own) => order = own,
                    _ => return Err(unsupported()),
                }
            }
        }
        let is_word = name.chars().all(|sign| sign.is_ascii_alphanumeric() || sign == '_');
        if !is_word
            || function.parameters != FunctionArguments::None
            || matches!(function.args, FunctionArguments::Subquery(_))
        {
            return Err(unsupported());
        }
        let (ignores_nulls, filter) = (nulls == Some(NullTreatment::IgnoreNulls), function.filter.as_deref());
        Ok(Self { name, arguments, is_distinct, ignores_nulls, order, filter })
    }

    /// Whether it totals rows. `MAX(a, b)` does not.
    pub fn is_total(&self) -> bool {
        is_of(Sight::Groups, &self.name) && !(self.arguments.len() > 1 && is_of(Sight::OneRow, &self.name))
    }

    /// A total as an expression has it, with its conditions as a last argument.
    pub fn total(&self, mut arguments: Vec<String>, conditions: &[String], function: &Function) -> Planned<String> {
        match (&*self.name, arguments.len()) {
            ("COUNT", 0) if !conditions.is_empty() => arguments.push("TRUE".to_owned()),
            ("STRING_AGG", 1) => arguments.push("','".to_owned()),
            ("STRING_AGG" | "JOIN_TEXT" | "PERCENTILE", 2) | (_, 0 | 1) => {}
            _ => {
                return Err(Problem::new(
                    function.span(),
                    format!("{} totals one value. For a condition, add FILTER (WHERE …).", function.name),
                ));
            }
        }
        arguments.extend((!conditions.is_empty()).then(|| conditions.join(" AND ") + " AND TRUE"));
        Ok(format!("{}({})", self.name, arguments.join(", ")))
    }
}

impl Planner<'_, '_> {
    pub fn function(&mut self, tree: &Expr, function: &Function, rows: &mut Relation) -> Planned<String> {
        let (call, span) = (Call::of(function)?, function.span());
        if let Some(window) = &function.over {
            let id = self.window(function, &call, window, rows)?;
            rows.by_tree.push((tree.clone(), read(&id)));
            return Ok(read(&id));
        }
        let (name, written) = (&*call.name, &function.name);
        if call.is_total() {
            let message = format!(
                "{written} totals rows, which it cannot do in WHERE, ON, GROUP BY or another total. To filter groups, use HAVING."
            );
            return Err(Problem::new(span, message));
        }
        if super::windows::OWN_FUNCTIONS.contains(&name) || is_of(Sight::OtherRows, name) && !is_of(Sight::OneRow, name)
        {
            return Err(Problem::new(span, format!("{written} looks at other rows, so it needs OVER (…).")));
        }
        if call.is_distinct || call.ignores_nulls || !call.order.is_empty() || call.filter.is_some() {
            return Err(Problem::unsupported(span, function));
        }
        let takes_part = ["DATEADD", "DATEDIFF", "DATEPART", "DATE_PART", "DATE_TRUNC", "DATETRUNC"].contains(&name);
        let arguments = call.arguments.iter().enumerate().map(|(at, argument)| match argument {
            Expr::Identifier(part) if takes_part && at == 0 => Ok(in_quotes(&part.value)),
            _ => self.term(argument, rows),
        });
        let arguments = arguments.collect::<Planned<Vec<_>>>()?.join(", ");
        Ok(match name {
            "ISNULL" if call.arguments.len() == 2 => format!("COALESCE({arguments})"),
            // The comment keeps two such calls from being taken for one.
            "RAND" | "RANDOM" | "UUID" | "UUID_STRING" | "NEWID" => {
                format!("{name}({arguments} /* {} */)", self.id("draw"))
            }
            _ => format!("{name}({arguments})"),
        })
    }
}
