//! Lowers nodes on no rows for lineage, and tells which other nodes each reads without a wire.
//! Like a check, it starts no program and reaches no database.

use std::collections::HashMap;

use super::frame::{Frame, Scopes};
use super::lowering::idle;
use super::{Plan, Planned, Session, links, respelling};
use crate::database::{Dialect, TableName};
use crate::expression::Gift;
use crate::nodes::{Lowered, Outcome, Shape, Stream, Surroundings, mentions};
use crate::paths;

pub struct Outliner<'a> {
    plan: &'a Plan,
    session: Session,
    scopes: Scopes,
    /// The nodes that set each parameter, by the frame that declares it and its name.
    setters: HashMap<(Option<usize>, String), Vec<&'a Planned>>,
    /// The nodes that write a table, by the identity of its database.
    loaders: HashMap<String, Vec<(TableName, &'a str)>>,
}

fn database_of(plan: &Plan, planned: &Planned) -> Option<String> {
    Some(plan.connections.get(planned.database()?.connection)?.address.identity())
}

fn table_of(planned: &Planned) -> Option<TableName> {
    planned.texts(|shape| matches!(shape, Shape::Table)).first().map(|own| TableName::parse(own.1, Dialect::Standard))
}

/// Only the database knows which schema a bare name means.
fn may_be_same(a: &TableName, b: &TableName) -> bool {
    let schemas = a.schema.as_ref().zip(b.schema.as_ref());
    a.name.eq_ignore_ascii_case(&b.name) && schemas.is_none_or(|(a, b)| a.eq_ignore_ascii_case(b))
}

impl<'a> Outliner<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let mut setters = HashMap::<_, Vec<_>>::new();
        let mut loaders = HashMap::<_, Vec<_>>::new();
        for planned in plan.working().filter(|planned| !planned.common.disabled) {
            for name in links::set_by(&planned.node) {
                setters.entry((planned.inner_frame().owners.get(&name).copied(), name)).or_default().push(planned);
            }
            if let Some((database, table)) =
                database_of(plan, planned).filter(|_| planned.writes_database()).zip(table_of(planned))
            {
                loaders.entry(database).or_default().push((table, planned.name()));
            }
        }
        Self { plan, session: Session::default(), scopes: Scopes::of(plan), setters, loaders }
    }

    /// `None` if its settings are not whole, or it would have to look at the network.
    pub fn lower(&self, planned: &Planned, streams: Vec<Stream>) -> Option<Lowered> {
        let is_local = planned.files(false).iter().all(|own| !paths::is_network(own.1));
        (planned.is_ready && is_local && planned.step.as_ref()?.gap().is_none()).then(|| {
            let locate = |path: &str| self.plan.folder.join(path);
            let around =
                Surroundings { explains: true, ..idle(self.plan, planned, &self.scopes, &self.session, &locate) };
            respelling::lower(self.plan, planned, around, streams)
        })
    }

    /// Lets later nodes call a lookup, and see the types of a loop's parameters.
    pub fn take(&mut self, planned: &Planned, outcomes: Vec<Outcome>) {
        for outcome in outcomes {
            let Outcome::Gift(gift) = outcome else { continue };
            match gift() {
                Ok(lookup @ Gift::Lookup(..)) => self.scopes.take(&planned.frame, lookup),
                Ok(typed) if planned.is_loop() => self.scopes.take(planned.inner_frame(), typed),
                _ => {}
            }
        }
    }

    /// The parameters that its templates or its query may read.
    pub fn read_by_code(&self, planned: &'a Planned) -> impl Iterator<Item = &'a str> + use<'a> {
        planned.frame.scope.parameters.iter().map(|(name, _)| &**name).filter(|name| planned.may_read(name))
    }

    /// The nodes whose value of a parameter a property can see. For the value that it starts with, that is the node
    /// that holds its declaration, and the empty name stands for the package.
    pub fn setters(&self, planned: &Planned, property: &str, name: &str) -> Vec<&'a str> {
        self.setters_in(planned.frame_for(property), planned, name)
    }

    /// The parameters that its connection reads, each with its setters.
    pub fn read_by_connection(&self, planned: &Planned) -> Vec<(String, Vec<&'a str>)> {
        let Some(own) = planned.database().and_then(|own| self.plan.connections.get(own.connection)) else {
            return Vec::new();
        };
        let with_setters = |name: String| (name.clone(), self.setters_in(&self.plan.frames[own.frame], planned, &name));
        own.parameters().map(with_setters).collect()
    }

    fn setters_in(&self, frame: &Frame, planned: &Planned, name: &str) -> Vec<&'a str> {
        let Some(&owner) = frame.owners.get(name) else { return Vec::new() };
        let shares_loop = |setter: &Planned| planned.loops.first().is_some_and(|own| setter.loops.contains(own));
        let all = self.setters.get(&(Some(owner), name.to_owned())).into_iter().flatten();
        let seen: Vec<_> = all.filter(|setter| planned.after.contains(setter.name()) || shares_loop(setter)).collect();
        let is_sure = |setter: &Planned| {
            planned.after.contains(setter.name()) && !setter.is_conditional && planned.loops.starts_with(&setter.loops)
        };
        let start = self.plan.frames[owner].container().unwrap_or_default();
        let start = Some(start).filter(|_| !seen.iter().any(|setter| is_sure(setter)));
        start.into_iter().chain(seen.into_iter().map(|setter| setter.name())).collect()
    }

    /// The node that its expressions mean by `:LKP.name` or `:SP.name`.
    pub fn called(&self, planned: &Planned, name: &str) -> Option<&'a str> {
        planned.frame.sees.iter().find_map(|prefix| Some(self.plan.nodes.get(&format!("{prefix}{name}"))?.name()))
    }

    /// The earlier nodes that write a file which it reads.
    pub fn fillers(&self, planned: &Planned) -> Vec<&'a str> {
        let (files, earlier) =
            (planned.files(false), planned.after.iter().filter_map(|name| self.plan.nodes.get(name)));
        earlier.filter(|other| files.iter().any(|(_, path)| other.fills(path))).map(Planned::name).collect()
    }

    /// The earlier nodes that write a table which it reads, and its query if it reads by one.
    pub fn loaders(&self, planned: &'a Planned) -> (Vec<&'a str>, Option<&'a str>) {
        let table = table_of(planned);
        let query = planned.texts(|shape| table.is_none() && matches!(shape, Shape::Sql)).first().map(|own| own.1);
        let reads = |written: &TableName| {
            table.as_ref().is_some_and(|own| may_be_same(own, written))
                || query.is_some_and(|own| mentions(own, &written.name))
        };
        let all = database_of(self.plan, planned).and_then(|own| self.loaders.get(&own)).into_iter().flatten();
        let earlier = all.filter(|(written, node)| self.plan.comes_before(node, planned.name()) && reads(written));
        (earlier.map(|(_, node)| *node).collect(), query)
    }
}
