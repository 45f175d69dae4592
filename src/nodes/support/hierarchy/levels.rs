//! The tables that are taken out of a tree, and finding the columns and types that the settings leave open.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{PickedColumn, path};
use crate::diagnostic::Diagnostic;
use crate::formats::limits::check_columns;
use crate::formats::tree::{Document, Outline, Path, Spot, Step, TEXT, Typing};
use crate::nodes::support::faults::Blame;
use crate::nodes::support::settings::Handling;
use crate::nodes::{Context, Outcome};
use crate::values::Type;
use crate::values::format::{quoted, some_quoted};
use crate::values::guess::{Guess, Habits};

/// Whether something has happened on any thread.
#[derive(Default)]
pub struct Mark(AtomicBool);

impl Mark {
    pub fn set(&self) {
        if !self.is_set() {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// One column.
pub struct Pick {
    pub name: String,
    pub path: Path,
    pub guess: Guess,
    pub property: String,
    /// Its type is yet to be found.
    pub is_open: bool,
    pub(super) was_found: Mark,
}

impl Pick {
    pub fn new(path: Path, kind: Type, property: String) -> Self {
        let (name, guess) = (path.column_name(), Guess::plain(kind, Habits::default()));
        Self { name, path, guess, property, is_open: false, was_found: Mark::default() }
    }
}

/// One table.
#[derive(Default)]
pub struct Level {
    /// From an item of the parent, or from the top. With none, a document is one row even if it is a list.
    pub rows: Option<Path>,
    /// It is an earlier one.
    pub parent: Option<usize>,
    /// With none, it is to have all that its items have.
    pub picks: Vec<Pick>,
    /// What the paths of its properties start with.
    pub property: String,
    /// Its columns were found, and not picked by the user.
    pub is_filled: bool,
    pub(super) was_sought: Mark,
    pub(super) has_items: Mark,
    pub(super) was_found: Mark,
}

impl Level {
    /// A column without a type is text until a survey finds a better one.
    pub fn new(context: &mut Context, rows: Option<&str>, columns: &[PickedColumn], property: &str) -> Self {
        let rows = rows.map(|rows| path(context, rows, &format!("{property}rows")));
        let picks = columns.iter().enumerate().map(|(at, column)| {
            let property = format!("{property}columns[{at}]");
            let kind = column.kind.as_ref().map_or(Type::TEXT, |kind| kind.kind());
            let pick = Pick::new(path(context, &column.path, &format!("{property}.path")), kind, property);
            let name = column.name.clone().filter(|name| !name.is_empty());
            Pick { is_open: column.kind.is_none(), name: name.unwrap_or_else(|| pick.name.clone()), ..pick }
        });
        Self { picks: picks.collect(), rows, property: property.to_owned(), ..Self::default() }
    }

    /// Whether only the data can tell the columns that these settings give.
    pub fn is_open(columns: &[PickedColumn]) -> bool {
        columns.is_empty() || columns.iter().any(|column| column.kind.is_none())
    }
}

/// The first is the outermost.
pub struct Levels(pub Vec<Level>);

impl Levels {
    /// For lineage, gives each level that is to have all its fields one column which stands for those.
    pub fn suppose_others(&mut self) {
        for level in self.0.iter_mut().filter(|level| level.picks.is_empty()) {
            let pick = Pick::new(Path::default(), Type::Empty, level.property.clone());
            level.picks.push(Pick { name: crate::nodes::OTHERS.to_owned(), ..pick });
        }
    }

    /// Calls `visit` with the level and the place in its list of each item, each before those within it.
    pub fn visit<'a>(&self, document: &'a Document, visit: &mut dyn FnMut(usize, usize, &Spot<'a>)) {
        self.descend(0, &Spot::top(document), visit);
    }

    fn descend<'a>(&self, at: usize, from: &Spot<'a>, visit: &mut dyn FnMut(usize, usize, &Spot<'a>)) {
        let level = &self.0[at];
        level.was_sought.set();
        let Some(items) = level.rows.as_ref().map_or_else(|| Some(vec![from.clone()]), |rows| rows.rows(from)) else {
            return;
        };
        level.was_found.set();
        for (index, item) in items.iter().enumerate() {
            visit(at, index, item);
            self.within(at).for_each(|inner| self.descend(inner, item, visit));
        }
    }

    pub fn within(&self, outer: usize) -> impl Iterator<Item = usize> {
        (outer + 1..self.0.len()).filter(move |inner| self.0[*inner].parent == Some(outer))
    }

    pub fn picks(&self) -> impl Iterator<Item = &Pick> {
        self.0.iter().flat_map(|level| &level.picks)
    }

    pub fn blames(&self, handling: Handling) -> impl Iterator<Item = Blame> {
        self.picks().map(move |pick| Blame::column(&pick.name, &pick.property, Some(handling)))
    }

    /// Gives a level a column for each field that no level within it takes. With `spreads`, each list becomes a level.
    pub fn fill(&mut self, at: usize, outline: &Outline, spreads: bool) {
        let taken: Vec<Path> = self.within(at).filter_map(|inner| self.0[inner].rows.clone()).collect();
        let taken: Vec<Vec<&str>> = taken.iter().map(leading_names).collect();
        let (property, mut picks) = (format!("{}columns", self.0[at].property), Vec::new());
        let own = (Vec::new(), outline);
        for (names, place) in std::iter::once(own).chain(outline.places()) {
            let (mut path, is_list) = (Path::of_names(names.iter().copied()), place.repeats && !names.is_empty());
            let is_taken = |rows: &Vec<&str>| {
                !names.is_empty() && (names.starts_with(rows) || is_list && rows.starts_with(&names))
            };
            if taken.iter().any(is_taken) {
                continue;
            }
            if is_list && spreads {
                let (inner, prefix, property) = (self.0.len(), path.column_name(), self.0[at].property.clone());
                self.0.push(Level { rows: Some(path), parent: Some(at), property, ..Level::default() });
                self.fill(inner, place, true);
                for pick in self.0[inner..].iter_mut().flat_map(|level| &mut level.picks) {
                    let is_entry = pick.path.steps.is_empty() && pick.name == "value";
                    pick.name = if is_entry { prefix.clone() } else { format!("{prefix}.{}", pick.name) };
                }
            } else if is_list {
                path.steps.push(Step::Entries);
                picks.push(Pick::new(path, place.list_type(), property.clone()));
            } else if place.has_value() {
                let mut pick = Pick { guess: place.guess(), ..Pick::new(path, Type::TEXT, property.clone()) };
                // Some elements of this name have no text, but only children.
                pick.path.steps.extend((!place.fields.is_empty()).then(|| Step::Name(TEXT.to_owned())));
                picks.push(pick);
            }
        }
        picks.iter().for_each(|pick| pick.was_found.set());
        (self.0[at].picks, self.0[at].is_filled) = (picks, true);
    }

    /// Once all rows are through, warns of the paths that led nowhere in any document, since they may be misspelt.
    pub fn watch(self, context: &mut Context) -> Arc<Self> {
        let levels = Arc::new(self);
        let watched = levels.clone();
        context.lowered.outcomes.push(Outcome::Last(Box::new(move || Ok(watched.0.iter().flat_map(misses).collect()))));
        levels
    }
}

fn leading_names(path: &Path) -> Vec<&str> {
    path.steps.iter().map_while(|step| if let Step::Name(name) = step { Some(&**name) } else { None }).collect()
}

fn misses(level: &Level) -> Option<Diagnostic> {
    if let Some(rows) = level.rows.as_ref().filter(|_| level.was_sought.is_set() && !level.was_found.is_set()) {
        let message = format!("Nothing was found at {}, so there are no such rows.", quoted(&rows.to_string()));
        return Some(Diagnostic::warning(message).at(format!("{}rows", level.property)));
    }
    let missed: Vec<&Pick> = level.picks.iter().filter(|pick| !pick.was_found.is_set()).collect();
    let paths = some_quoted(missed.iter().map(|pick| pick.path.to_string()));
    let message = format!("No row has anything at {paths}. Check the spelling and the letter case.");
    Some(Diagnostic::warning(message).at(&missed.first().filter(|_| level.has_items.is_set())?.property))
}

/// What the documents have shown of each level, and of each of its columns.
pub struct Survey(Vec<(Outline, Vec<Typing>)>);

impl Survey {
    pub fn of(levels: &Levels) -> Self {
        let each = |level: &Level| (Outline::default(), level.picks.iter().map(|_| Typing::default()).collect());
        Self(levels.0.iter().map(each).collect())
    }

    pub fn add(&mut self, levels: &Levels, document: &Document) {
        levels.visit(document, &mut |at, _, item| {
            let (picks, (outline, typings)) = (&levels.0[at].picks, &mut self.0[at]);
            if picks.is_empty() {
                outline.observe_row(item.tree);
            }
            for (pick, typing) in picks.iter().zip(typings).filter(|(pick, _)| pick.is_open) {
                pick.path.pick(item).as_it_is().iter().for_each(|cell| typing.observe(cell));
            }
        });
    }

    pub fn settle(self, context: &mut Context, levels: &mut Levels, spreads: bool) -> Result<(), Diagnostic> {
        for (at, (outline, typings)) in self.0.iter().enumerate() {
            if typings.is_empty() {
                levels.fill(at, outline, spreads);
            }
            let open = levels.0[at].picks.iter_mut().zip(typings).filter(|(pick, _)| pick.is_open);
            open.for_each(|(pick, typing)| pick.guess = typing.guess());
        }
        for pick in levels.picks() {
            if let Some(doubt) = pick.guess.doubt.as_ref().filter(|doubt| doubt.is_ambiguous) {
                let advice = "A Data Conversion can say how to read it";
                let message =
                    format!("The column {} stays text, since {}. {advice}.", quoted(&pick.name), doubt.reason);
                context.report(Diagnostic::note(message).at(&pick.property));
            }
        }
        check_columns(levels.picks().count())
            .map_err(|why| Diagnostic::error(format!("Pick the fields that you need, since {why}.")).at("columns"))
    }
}
