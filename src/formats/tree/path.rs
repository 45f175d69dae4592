//! Paths into a tree, such as `order.lines[0].@id`.

use std::fmt;
use std::rc::Rc;

use super::{Cell, Document, Tree};
use crate::values::format::counted;
use crate::values::guess::Class;
use crate::values::nested::json_text;

/// In place of a value, the name that it has in its object.
const OWN_NAME: &str = "#name";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Name(String),
    /// From 0, or from the end if it is negative.
    Index(i64),
    /// `[*]`. A lone item is a list of one.
    Entries,
    /// `*`, for an object whose names are data.
    Members,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path {
    /// How often it first goes out to the object around, which `^` stands for.
    pub ups: usize,
    pub steps: Vec<Step>,
    pub wants_name: bool,
}

/// A value, and the way back out.
#[derive(Clone)]
pub struct Spot<'a> {
    pub tree: &'a Tree,
    name: Option<&'a str>,
    around: Option<Rc<Spot<'a>>>,
}

/// What a path leads to.
pub enum Picked<'a> {
    Nothing,
    One(&'a Tree),
    /// It went through a list, which may have had any number of entries.
    Several(Vec<&'a Tree>),
    Name(&'a str),
}

impl<'a> Spot<'a> {
    pub fn top(document: &'a Document) -> Self {
        Self { tree: &document.tree, name: document.root.as_deref(), around: None }
    }

    fn entry(&self, tree: &'a Tree) -> Self {
        Self { tree, ..self.clone() }
    }

    /// Returns whether it went through a list.
    fn walk(self, steps: &[Step], found: &mut Vec<Self>) -> bool {
        let Some((step, rest)) = steps.split_first() else {
            found.push(self);
            return false;
        };
        match (step, self.tree) {
            (_, Tree::Null) => false,
            (Step::Index(at), Tree::List(entries)) => {
                let at = usize::try_from(if *at < 0 { entries.len() as i64 + at } else { *at }).ok();
                at.and_then(|at| entries.get(at)).is_some_and(|entry| self.entry(entry).walk(rest, found))
            }
            (Step::Index(at), _) => matches!(*at, 0 | -1) && self.walk(rest, found),
            (_, Tree::List(entries)) => {
                let steps = if matches!(step, Step::Name(_)) { steps } else { rest };
                entries.iter().for_each(|entry| _ = self.entry(entry).walk(steps, found));
                true
            }
            (Step::Entries, _) => {
                self.walk(rest, found);
                true
            }
            (Step::Members, tree) => {
                let around = Some(Rc::new(self));
                for (name, tree) in tree.fields().into_iter().flatten() {
                    Self { tree, name: Some(name), around: around.clone() }.walk(rest, found);
                }
                true
            }
            (Step::Name(name), tree) => tree.member(name).is_some_and(|(name, tree)| {
                Self { tree, name: Some(name), around: Some(self.into()) }.walk(rest, found)
            }),
        }
    }
}

fn is_plain(name: &str) -> bool {
    !name.is_empty()
        && name.trim() == name
        && !name.contains(['.', '[', ']', '/'])
        && !matches!(name, "*" | "$" | "^" | OWN_NAME)
}

/// What follows an opening bracket. Gives the step and the rest.
fn bracketed(text: &str) -> Option<(Step, &str)> {
    if let Some(rest) = text.strip_prefix('\'') {
        return rest.split_once("']").map(|(name, rest)| (Step::Name(name.to_owned()), rest));
    }
    if text.starts_with('"') {
        let mut texts = serde_json::Deserializer::from_str(text).into_iter::<String>();
        let name = texts.next()?.ok()?;
        return Some((Step::Name(name), text[texts.byte_offset()..].strip_prefix(']')?));
    }
    let (inner, rest) = text.split_once(']')?;
    Some((if inner.trim() == "*" { Step::Entries } else { Step::Index(inner.trim().parse().ok()?) }, rest))
}

impl Path {
    pub fn of_names(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { steps: names.into_iter().map(|name| Step::Name(name.into())).collect(), ..Self::default() }
    }

    /// The error is a sentence.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut path, mut rest, mut is_start) = (Self::default(), text.trim(), true);
        while !rest.is_empty() {
            if path.wants_name {
                return Err(format!("Nothing can follow {OWN_NAME}."));
            }
            if let Some(inner) = rest.strip_prefix('[') {
                let wrong = "Brackets hold a number, a star or a name in quotes: [0], [-1], [*] or ['a.b'].";
                let (step, after) = bracketed(inner).ok_or(wrong)?;
                path.steps.push(step);
                (rest, is_start) = (after, false);
                continue;
            }
            let undotted = if is_start { Some(rest) } else { rest.strip_prefix('.') };
            let undotted = undotted.ok_or("A dot must stand between a bracket and the next name.")?;
            let name;
            (name, rest) = undotted.split_at(undotted.find(['.', '[']).unwrap_or(undotted.len()));
            match name {
                "$" if is_start => {}
                "^" if path.steps.is_empty() => path.ups += 1,
                "*" => path.steps.push(Step::Members),
                OWN_NAME => path.wants_name = true,
                "" => return Err("A name is missing beside a dot. Spell out the whole path, as in a.b.c.".to_owned()),
                _ if is_plain(name) => path.steps.push(Step::Name(name.to_owned())),
                _ => return Err(format!("Part names with dots, as in a.b. If this is one name, write ['{name}'].")),
            }
            is_start = false;
        }
        Ok(path)
    }

    /// `None` if it has anything but names.
    pub fn names(&self) -> Option<Vec<&str>> {
        let names = self.steps.iter().map(|step| if let Step::Name(name) = step { Some(&**name) } else { None });
        names.collect::<Option<_>>().filter(|_| self.ups == 0 && !self.wants_name)
    }

    /// The names that a column's name stands for: those between its dots, or else the whole of it.
    pub fn names_in(column: &str) -> Vec<String> {
        let path = Self::parse(column).ok().filter(|path| path.to_string() == column);
        let names = path.as_ref().and_then(Self::names).filter(|names| !names.is_empty());
        names.unwrap_or(vec![column]).into_iter().map(str::to_owned).collect()
    }

    /// What to call a column of its values. Where it has only names, `names_in` gives them back.
    pub fn column_name(&self) -> String {
        let steps = self.steps.iter().filter(|step| !matches!(step, Step::Entries | Step::Members)).cloned().collect();
        let own = Self { steps, ..Self::default() };
        match &own.steps[..] {
            _ if self.wants_name => "name".to_owned(),
            [] => "value".to_owned(),
            [Step::Name(only)] if !only.is_empty() && Self::names_in(only) == [only.as_str()] => only.clone(),
            _ => own.to_string(),
        }
    }

    /// Where it starts, and its steps from there. It may begin with the name of XML's root, as XPath does.
    fn start<'a, 's>(&self, from: &'s Spot<'a>) -> Option<(&'s Spot<'a>, &[Step])> {
        let start = (0..self.ups).try_fold(from, |spot, _| spot.around.as_deref())?;
        let is_root = |name: &str| {
            start.around.is_none()
                && start.name.is_some_and(|root| root == crate::formats::xml::without_prefix(name))
                && start.tree.member(name).is_none()
        };
        let skipped = usize::from(matches!(self.steps.first(), Some(Step::Name(name)) if is_root(name)));
        Some((start, &self.steps[skipped..]))
    }

    /// The items that it leads to: the entries of a list, or a lone value. `None` if there is no such place.
    pub fn rows<'a>(&self, from: &Spot<'a>) -> Option<Vec<Spot<'a>>> {
        let ((start, steps), mut found) = (self.start(from)?, Vec::new());
        if !start.clone().walk(steps, &mut found) && found.is_empty() {
            return None;
        }
        if matches!(steps.last(), Some(Step::Entries | Step::Members)) {
            return Some(found);
        }
        let mut items = Vec::new();
        found.into_iter().for_each(|spot| _ = spot.walk(&[Step::Entries], &mut items));
        Some(items)
    }

    pub fn pick<'a>(&self, from: &Spot<'a>) -> Picked<'a> {
        let Some((start, steps)) = self.start(from) else { return Picked::Nothing };
        // Most paths only go from object to object.
        let straight = steps.iter().try_fold((start.name, start.tree), |(_, tree), step| match step {
            Step::Name(name) => tree.member(name).map(|(name, tree)| (Some(name), tree)),
            _ => None,
        });
        let mut found = Vec::new();
        let (name, tree) = match straight {
            Some(straight) => straight,
            None if start.clone().walk(steps, &mut found) && !self.wants_name => {
                return Picked::Several(found.into_iter().map(|spot| spot.tree).collect());
            }
            None if let [only] = &found[..] => (only.name, only.tree),
            None => return Picked::Nothing,
        };
        if self.wants_name { name.map_or(Picked::Nothing, Picked::Name) } else { Picked::One(tree) }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let steps = self.steps.iter().map(|step| match step {
            Step::Name(name) if is_plain(name) => format!(".{name}"),
            Step::Name(name) if !name.contains('\'') => format!("['{name}']"),
            Step::Name(name) => format!("[{}]", json_text(name)),
            Step::Index(at) => format!("[{at}]"),
            Step::Entries => "[*]".to_owned(),
            Step::Members => ".*".to_owned(),
        });
        let end = self.wants_name.then(|| format!(".{OWN_NAME}"));
        let text = ".^".repeat(self.ups) + &*steps.chain(end).collect::<String>();
        out.write_str(if text.is_empty() { "$" } else { text.strip_prefix('.').unwrap_or(&text) })
    }
}

impl<'a> Picked<'a> {
    /// All of it, as JSON.
    pub fn whole(&self) -> Option<Cell<'a>> {
        let json = match self {
            Self::Nothing | Self::One(Tree::Null) => return None,
            Self::One(tree) => tree.json(),
            Self::Several(trees) => format!("[{}]", trees.iter().map(|tree| tree.json()).collect::<Vec<_>>().join(",")),
            Self::Name(name) => json_text(name),
        };
        Some((json.into(), Class::Nested))
    }

    /// As a plain value if it is one, and else as JSON.
    pub fn as_it_is(&self) -> Option<Cell<'a>> {
        match *self {
            Self::One(tree) => tree.cell(),
            Self::Name(name) => Some((name.into(), Class::JsonText)),
            _ => self.whole(),
        }
    }

    /// For a column that holds one plain value. Several are an error, except that text can hold a JSON list.
    pub fn single(&self, is_text: bool) -> Option<Cell<'a>> {
        let (count, first) = match *self {
            Self::Several(ref trees) => (trees.len(), trees.first().copied()),
            Self::One(list @ Tree::List(entries)) if !is_text || list.is_xml() => (entries.len(), entries.first()),
            _ => return self.as_it_is(),
        };
        let advice = "Add [0] for the first, set the type to json, or make rows of them";
        let several = || (format!("it has {}. {advice}", counted(count as u64, "value")).into(), Class::Error);
        if count > 1 { Some(several()) } else { first?.cell() }
    }
}
