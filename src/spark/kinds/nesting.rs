//! Mapplets and groups. Their nodes are steps like any other, with parameters of their own.

use crate::diagnostic::Diagnostic;
use crate::nodes::MAIN;
use crate::spark::expression::Value;
use crate::spark::level::Level;
use crate::spark::node::{Columns, Node, Outlet};
use crate::spark::settings::Handling;
use crate::spark::spelling::python;
use crate::spark::{Translated, cannot};
use crate::values::Type;

/// Says which of the parameters inside follow those of the job.
pub fn enter(node: &mut Node) -> Translated<()> {
    let (plan, name) = (node.export.plan, node.planned.name());
    let Some(inner) = plan.working().find(|planned| planned.container() == Some(name)) else { return Ok(()) };
    let mut markers =
        if node.settings.maybe("package").is_none() { node.level.markers.clone() } else { Default::default() };
    for own in node.planned.body.iter().flat_map(|body| &body.parameters) {
        markers.remove(&own.name);
        if let Some(text) = node.settings.entry("parameters", &own.name).filter(|text| node.varies(text)) {
            let marker = node.export.free_word(&format!(":{}_{}", node.view, own.name));
            markers.insert(own.name.clone(), marker.clone());
            let level = Level::new(inner.scope(), markers.clone());
            let kind = level.scope.parameter(&own.name).map_or(Type::Empty, |value| value.kind);
            let (value, _) =
                node.value_of(text, kind).map_err(|refusal| refusal.at(format!("parameters.{}", own.name)))?;
            node.export.script.call("job.set", [python(&marker), value]);
        }
    }
    node.export.markers.insert(Some(name), markers);
    Ok(())
}

pub fn input(node: &mut Node) -> Translated<()> {
    let input = node.input("input").map_err(|_| cannot("an input node that nothing is wired to"))?;
    let (mut translator, mut columns, settings) = (node.translator(&input), Columns::default(), &node.settings);
    for field in input.schema.fields() {
        let name = settings.entry("rename", &field.name).unwrap_or(&field.name);
        let kind = settings.entry("types", name).map_or(Ok(field.kind), Type::parse).map_err(Diagnostic::error)?;
        let value = translator
            .conformed(Value::of_column(field), kind)
            .map_err(|refusal| refusal.at(format!("types.{name}")))?;
        columns.set(name, kind, translator.judged(value, Some(name), Handling::FAIL).sql);
    }
    node.finish(translator, Columns::default(), vec![Outlet::new(MAIN, columns)])
}
