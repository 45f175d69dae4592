//! What one thing that a user does comes to. It works on a draft, which becomes one undo step or is dropped.

mod arranging;
mod clipboard;
mod naming;
mod nesting;
mod replacing;
mod steps;
mod wiring;

use std::path::Path;
use std::sync::Arc;

use super::board::Board;
use super::selection::Selection;
use super::worker::Worker;
use crate::diagnostic::Diagnostic;
use crate::engine::renames::{edits_between, rewritten};
use crate::engine::{Caller, Plan};
use crate::formats::listing::has_wildcards;
use crate::nodes::support::database::ConnectionSettings;
use crate::nodes::{Shape, Usage};
use crate::package::{Document, Edit, Node, Package, Pick};
use crate::paths;
pub use arranging::Line;
pub use clipboard::copied;
pub use steps::Step;
pub use wiring::{Socket, Spot, connect, follow_output};

/// Why a gesture cannot be made.
pub type Outcome<T = ()> = Result<T, String>;

pub struct Draft<'a> {
    pub document: Document,
    pub plan: Arc<Plan>,
    pub board: Arc<Board>,
    pub selection: Selection,
    /// What the user should be told of it.
    pub notice: Option<Diagnostic>,
    pub worker: &'a Worker,
    /// The parameters that are not at their defaults.
    pub values: &'a [(String, String)],
    /// The package has a file, and so a folder for its paths.
    pub is_saved: bool,
}

impl Draft<'_> {
    pub fn apply(&mut self, edits: &[Edit]) -> Outcome {
        if !edits.is_empty() {
            self.show(self.document.edited(edits)?);
        }
        Ok(())
    }

    /// Edits the outermost level, whichever is in view.
    pub fn apply_to_whole(&mut self, edits: &[Edit]) -> Outcome {
        self.show(self.document.entered(&[]).edited(edits)?.entered(self.document.inside()));
        Ok(())
    }

    fn show(&mut self, document: Document) {
        self.document = document;
        self.plan = plan_of(&self.document, &self.plan.file, self.values, self.plan.caller.as_ref());
        self.board = Arc::new(Board::new(&self.plan, &self.board));
    }

    /// How the package should name a file that was picked.
    pub fn spell(&self, file: &Path) -> String {
        if self.is_saved { paths::relative(file, &self.plan.folder, 1) } else { file.to_string_lossy().into_owned() }
    }
}

pub fn plan_of(document: &Document, file: &Path, values: &[(String, String)], caller: Option<&Caller>) -> Arc<Plan> {
    let values: Vec<_> =
        values.iter().filter(|(name, _)| document.whole().parameter(name).is_some()).cloned().collect();
    Arc::new(Plan::of_level(document, file.to_owned(), &values, caller))
}

/// The edits for each node, and for those in the groups and loops that it `enters`.
pub fn edit_each(
    package: &Package,
    enters: &dyn Fn(&Package) -> bool,
    edits: &dyn Fn(&Node) -> Vec<Edit>,
) -> Vec<Edit> {
    let with_inner = |node: &Node| {
        let inner = node.body.as_deref().filter(|body| enters(body)).map(|body| edit_each(body, enters, edits));
        [edits(node), Edit::inside(&node.name, inner.unwrap_or_default())].concat()
    };
    package.nodes.values().flat_map(with_inner).collect()
}

/// Offers every stored text in the nodes' settings to `rewrite`.
fn rewrite_texts(
    package: &Package,
    enters: &dyn Fn(&Package) -> bool,
    rewrite: &dyn Fn(&Shape, &str) -> Option<String>,
) -> Vec<Edit> {
    edit_each(package, enters, &|node| edits_between(node, &rewritten(node, rewrite)))
}

/// For a package that goes from one folder to another: its sources go on reading the same files, and its
/// targets write beside it. On a first save, files within the folder are named relative to it.
pub fn move_to_folder(document: &Document, from: &Path, to: &Path, first_save: bool) -> Outcome<Document> {
    const MOST_FOLDERS_UP: usize = 2;
    let (inside, document, mut made) = (document.inside(), document.entered(&[]), Vec::new());
    for node in document.package().all_nodes() {
        rewritten(node, |shape, path| {
            made.extend(matches!(shape, Shape::Path(Usage::Write)).then(|| path.to_owned()));
            None
        });
    }
    let moved = |shape: &Shape, path: &str| match shape {
        _ if path.is_empty() || paths::is_network(path) => None,
        Shape::Path { .. } if Path::new(path).is_absolute() => {
            first_save.then(|| paths::relative(Path::new(path), to, 0))
        }
        Shape::Path(usage @ (Usage::Read | Usage::ReadMany | Usage::Keep | Usage::ReadFolder))
            if !made.iter().any(|made| made == path)
                && (from.join(path).exists() || *usage == Usage::ReadMany && has_wildcards(path)) =>
        {
            Some(paths::relative(&from.join(path), to, MOST_FOLDERS_UP))
        }
        _ => None,
    };
    let mut edits = rewrite_texts(document.package(), &|_| true, &moved);
    for (connection, own) in document
        .package()
        .connections
        .values()
        .flat_map(|connection| ConnectionSettings::shape().properties().iter().map(move |own| (connection, own)))
    {
        let path = connection.properties.get(&own.name).and_then(|path| moved(&own.shape, path.as_str()?));
        edits.extend(path.map(|path| Edit::SetConnection {
            name: connection.name.clone(),
            property: own.name.clone(),
            value: Some(path.into()),
        }));
    }
    for own in &document.package().parameters {
        let usage = match own.asking.pick.filter(|_| own.asking.choices.is_empty()) {
            Some(Pick::File) => Usage::Read,
            Some(Pick::NewFile) => Usage::Write,
            _ => continue,
        };
        let text = moved(&Shape::Path(usage), &own.text).filter(|text| *text != own.text);
        edits.extend(text.map(|text| Edit::SetParameter { name: own.name.clone(), kind: own.kind, text }));
    }
    Ok(document.edited(&edits)?.entered(inside))
}
