//! The names that a document uses in more than one namespace, such as `title` and `media:title` in a feed.

use std::collections::HashMap;

use super::{ATTRIBUTE, Element};

/// The local name of a parent, then that of a member, and whether that is an attribute.
type Place<'a> = (&'a str, &'a str, bool);

/// Each place's namespace, or `None` if it has several.
#[derive(Default)]
pub struct Namesakes<'a>(HashMap<Place<'a>, Option<&'a str>>);

/// For each prefix, the namespaces that the open elements have given it.
type Scopes<'a> = HashMap<&'a str, Vec<&'a str>>;

fn has_prefixes(element: &Element) -> bool {
    element.data().any(|(name, _)| name.contains(':'))
        || element.children.iter().any(|child| child.name.contains(':') || has_prefixes(child))
}

impl<'a> Namesakes<'a> {
    pub fn of(root: &'a Element) -> Self {
        let mut own = Self::default();
        if has_prefixes(root) {
            own.visit("", root, &mut Scopes::new());
        }
        own
    }

    /// An attribute's name has its `@`.
    pub fn has(&self, parent: &str, member: &str) -> bool {
        let place = (parent, member.trim_start_matches(ATTRIBUTE), member.starts_with(ATTRIBUTE));
        self.0.get(&place) == Some(&None)
    }

    fn visit(&mut self, parent: &'a str, element: &'a Element, scopes: &mut Scopes<'a>) {
        let declared = element.attributes.iter().filter_map(|(name, address)| {
            Some((if name == "xmlns" { "" } else { name.strip_prefix("xmlns:")? }, address.as_str()))
        });
        declared.clone().for_each(|(prefix, address)| scopes.entry(prefix).or_default().push(address));
        let attributes = element.data().map(|(name, _)| (element.local(), name.as_str(), true));
        for (parent, name, is_attribute) in attributes.chain([(parent, element.name.as_str(), false)]) {
            let (prefix, local) = name.rsplit_once(':').unwrap_or(("", name));
            let scope = scopes.get(prefix).filter(|_| !is_attribute || !prefix.is_empty());
            let address = scope.and_then(|all| all.last().copied()).unwrap_or(prefix);
            self.0.entry((parent, local, is_attribute)).or_insert(Some(address)).take_if(|known| *known != address);
        }
        element.children.iter().for_each(|child| self.visit(element.local(), child, scopes));
        declared.for_each(|(prefix, _)| _ = scopes.entry(prefix).or_default().pop());
    }
}
