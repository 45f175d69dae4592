//! An XML document as a tree, and a tree as an XML document.

use std::borrow::Cow;

use indexmap::{IndexMap, IndexSet};

use super::namesakes::Namesakes;
use super::read::unescaped;
use super::write::name;
use super::{ATTRIBUTE, Element, TEXT, escaped, walk};
use crate::formats::Reason;
use crate::formats::tree::{Document, Fields, Tree};

const NIL: &str = " xsi:nil=\"true\"";

/// The name of an element, or of an attribute with its `@`.
pub fn without_prefix(name: &str) -> Cow<'_, str> {
    match name.rsplit_once(':') {
        Some((_, local)) if name.starts_with(ATTRIBUTE) => format!("{ATTRIBUTE}{local}").into(),
        Some((_, local)) => local.into(),
        None => name.into(),
    }
}

pub fn document(text: &str) -> Result<Document, Reason> {
    let (mut open, mut root) = (Vec::new(), None);
    walk(text.as_bytes(), |event| match Element::build(&mut open, event).and_then(|done| root.replace(done)) {
        Some(_) => Err("it has more than one root element, so it is not XML".to_owned()),
        None => Ok(false),
    })?;
    let root = root.ok_or("it has no elements")?;
    Ok(Document { root: Some(plain_name(root.local())), tree: tree(&root, &Namesakes::of(&root)) })
}

fn plain_name(name: &str) -> String {
    if name.contains("_x") { unescaped(name) } else { name.to_owned() }
}

fn tree(element: &Element, namesakes: &Namesakes) -> Tree {
    if element.children.is_empty() && element.data().next().is_none() {
        return element.value().map_or(Tree::Null, |text| Tree::Markup(text.to_owned()));
    }
    let attributes =
        element.data().map(|(name, value)| (format!("{ATTRIBUTE}{name}").into(), Tree::Markup(value.clone())));
    let children = element.children.iter().map(|child| (Cow::from(&child.name), tree(child, namesakes)));
    let (mut members, mut full) = (IndexMap::<String, Vec<Tree>>::new(), IndexSet::new());
    for (own, tree) in attributes.chain(children) {
        // A prefix is the writer's whim, and stays only where it tells two names apart.
        let local = without_prefix(&own);
        let name = if local == own || namesakes.has(element.local(), &local) { &own } else { &local };
        full.extend((*name != own).then(|| plain_name(&own)));
        members.entry(plain_name(name)).or_default().push(tree);
    }
    let one_or_list = |mut trees: Vec<Tree>| if trees.len() == 1 { trees.remove(0) } else { Tree::List(trees) };
    let mut fields: Fields = members.into_iter().map(|(name, trees)| (name, one_or_list(trees))).collect();
    let own = match element.value() {
        None => Some(Tree::Null),
        Some("") => None,
        Some(text) if element.children.is_empty() => Some(Tree::Markup(text.to_owned())),
        Some(_) => Some(Tree::Markup(element.all_text().trim().to_owned())),
    };
    fields.extend(own.map(|own| (TEXT.to_owned(), own)));
    Tree::Element(fields, full.into_iter().collect())
}

/// One element. A list repeats its own, and NULL is `xsi:nil`. The error is a character that XML cannot hold.
pub fn written(root: &str, tree: &Tree, namespace: Option<&str>) -> Result<String, char> {
    let (root, mut out) = (name(root), String::new());
    element(&root, tree, &mut out)?;
    let own = namespace.map(escaped).transpose()?.map(|address| format!(" xmlns=\"{address}\""));
    // No text or attribute can look like this, since their quotes are escaped.
    let nil = out.contains(NIL).then_some(" xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\"");
    out.insert_str(1 + root.len(), &(own.unwrap_or_default() + nil.unwrap_or_default()));
    Ok(out)
}

fn element(own: &str, tree: &Tree, out: &mut String) -> Result<(), char> {
    let text = |tree: &Tree| escaped(&tree.cell().unwrap_or_default().0);
    out.extend(["<", own]);
    let fields = || tree.fields().into_iter().flatten();
    for (key, value) in fields().filter(|(_, value)| **value != Tree::Null) {
        if let Some(key) = key.strip_prefix(ATTRIBUTE) {
            out.extend([" ", &name(key), "=\"", &text(value)?, "\""]);
        }
    }
    out.extend([if *tree == Tree::Null { NIL } else { "" }, ">"]);
    match tree {
        Tree::List(entries) => entries.iter().try_for_each(|entry| element("item", entry, out))?,
        Tree::Record(_) | Tree::Element(..) => {}
        plain => out.push_str(&text(plain)?),
    }
    for (key, value) in fields().filter(|(key, _)| !key.starts_with(ATTRIBUTE)) {
        match value {
            _ if key == TEXT => out.push_str(&text(value)?),
            Tree::List(entries) => entries.iter().try_for_each(|entry| element(&name(key), entry, out))?,
            _ => element(&name(key), value, out)?,
        }
    }
    out.extend(["</", own, ">"]);
    Ok(())
}
