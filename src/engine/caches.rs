//! Persistent caches: which ones can stand in for their input, and which nodes need not run then.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use sha2::{Digest, Sha256};

use super::{Plan, Planned};
use crate::formats::cache::Cache;
use crate::nodes::{CacheState, CacheUse, Common};
use crate::paths;
use crate::values::format::{Cells, hexadecimal};

impl Planned {
    pub(super) fn cache_use(&self) -> Option<CacheUse<'_>> {
        self.step.as_ref()?.cache()
    }
}

impl Plan {
    pub(super) fn find_caches(&mut self, trusted: bool) {
        for at in 0..self.nodes.len() {
            let planned = &self.nodes[at];
            let Some(cache) = planned.cache_use().filter(|cache| planned.is_wired_at(cache.input)) else { continue };
            let definition = self.definition(planned, cache.input);
            let stored = || Cache::open(&self.folder.join(cache.path)).ok()?.footer.definition;
            let is_fresh =
                !cache.refresh && (trusted || !paths::is_network(cache.path)) && stored().as_ref() == Some(&definition);
            self.nodes[at].cache = Some(CacheState { definition, stands_in_for: is_fresh.then_some(cache.input) });
        }
        // What a cache stands in for rests, unless something else needs it.
        let (mut needed, mut spared) = (HashSet::new(), HashSet::new());
        for at in self.order.clone().into_iter().rev() {
            let planned = &mut self.nodes[at];
            planned.is_resting = spared.contains(planned.name())
                && !needed.contains(planned.name())
                && !planned.writes()
                && planned.inner.is_none();
            spared.extend(planned.wires.iter().map(|wire| &*wire.from.node).chain(planned.needs()).map(str::to_owned));
            needed.extend(planned.needs().filter(|_| !planned.is_resting).map(str::to_owned));
        }
    }

    /// A digest of the settings and parameters that make the rows of an input. It is stored, so it must not vary.
    fn definition(&self, planned: &Planned, input: &str) -> String {
        let wires = planned.wires.iter().filter(|wire| wire.input == input);
        let names: BTreeSet<&str> =
            wires.clone().flat_map(|wire| self.before(&wire.from.node).into_iter().chain([&*wire.from.node])).collect();
        let mut parts: Vec<String> = wires.map(|wire| wire.from.to_string()).collect();
        parts.push(planned.frame.scope.is_ssis().to_string());
        for source in names.into_iter().map(|name| &self.nodes[name]) {
            let stored =
                source.node.properties.iter().filter(|(name, _)| !Common::DESCRIPTIVE.contains(&name.as_str()));
            parts.push(
                serde_json::json!([source.name(), source.node.kind, stored.collect::<BTreeMap<_, _>>()]).to_string(),
            );
            parts.extend(
                source
                    .database()
                    .and_then(|own| self.connections.get(own.connection))
                    .map(|own| own.settings.to_string()),
            );
            for (name, _) in
                source.expressions().into_iter().flat_map(|(_, text)| crate::expression::read_parameters(text))
            {
                parts.extend(source.frame.scope.parameter(&name).and_then(|value| Cells::new(value).ok()?.text(0)));
            }
        }
        let mut digest = String::new();
        hexadecimal(&Sha256::digest(parts.join("\n")), &mut digest);
        digest
    }
}
