//! Finds, makes and renames the tables of a package's TOML.

use toml_edit::{DocumentMut, InlineTable, Item, Key, Table, TableLike};

pub fn existing<'a>(toml: &'a mut DocumentMut, name: &str) -> Option<&'a mut dyn TableLike> {
    existing_in(toml.as_table_mut(), name)
}

pub fn existing_in<'a>(table: &'a mut dyn TableLike, name: &str) -> Option<&'a mut dyn TableLike> {
    table.get_mut(name)?.as_table_like_mut()
}

/// The nodes or the parameters of the package, or of a group or loop in it. They are made if they are missing.
pub fn item_within<'a>(toml: &'a mut DocumentMut, inside: &[String], name: &str) -> Result<&'a mut Item, String> {
    let Some((container, outer)) = inside.split_last() else {
        section(toml, name)?;
        return Ok(&mut toml[name]);
    };
    let node = within(toml, outer, "nodes")?.get_mut(container).filter(|node| node.is_table_like());
    let node = node.ok_or_else(|| format!("There is no node \"{container}\"."))?;
    if node.get(name).is_none() {
        let mut table = Table::new();
        table.set_implicit(true);
        node[name] = if node.is_value() { toml_edit::value(InlineTable::new()) } else { Item::Table(table) };
    }
    Ok(&mut node[name])
}

pub fn within<'a>(toml: &'a mut DocumentMut, inside: &[String], name: &str) -> Result<&'a mut dyn TableLike, String> {
    item_within(toml, inside, name)?.as_table_like_mut().ok_or_else(|| format!("\"{name}\" is not a section here."))
}

/// A top-level section, made in its proper place if it is missing.
pub fn section<'a>(toml: &'a mut DocumentMut, name: &str) -> Result<&'a mut dyn TableLike, String> {
    if !toml.contains_key(name) {
        let mut table = Table::new();
        table.set_implicit(true);
        toml.insert(name, Item::Table(table));
        // A new table is printed after the one before it in this order. Tables that were read keep their places.
        let order = ["parameters", "connections", "nodes", "tests", "layout"];
        let rank = |key: &Key, item: &Item| order.iter().position(|name| *name == key.get() && !item.is_value());
        toml.sort_values_by(|a, a_item, b, b_item| rank(a, a_item).cmp(&rank(b, b_item)));
    }
    existing(toml, name).ok_or_else(|| format!("\"{name}\" is not a section in this file."))
}

/// Renames a key where it stands.
pub fn rename(table: &mut dyn TableLike, from: &str, to: &str) {
    let keys: Vec<Key> = table.iter().filter_map(|(name, _)| table.key(name).cloned()).collect();
    let items: Vec<Item> = table.iter_mut().map(|(_, item)| std::mem::take(item)).collect();
    table.clear();
    for (key, item) in keys.into_iter().zip(items) {
        let key = if key.get() == from { Key::new(to).with_leaf_decor(key.leaf_decor().clone()) } else { key };
        table.entry_format(&key).or_insert(item);
    }
}
