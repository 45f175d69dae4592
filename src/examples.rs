//! The example packages, built in so that an installed program has them too.

use std::io;
use std::path::{Path, PathBuf};

macro_rules! built_in {
    ($($path:literal),*) => { &[$(($path, include_bytes!(concat!("../examples/", $path)))),*] };
}

/// The path under `examples`, and the content, of every file there.
pub const FILES: &[(&str, &[u8])] = built_in![
    "revenue.flumen",
    "stock.flumen",
    "month.flumen",
    "statement.flumen",
    "reconcile.flumen",
    "budgets.flumen",
    "warehouse.flumen",
    "golden.flumen",
    "inbox.flumen",
    "parts/tidy-orders.flumen",
    "data/inbox/north.csv",
    "data/inbox/south.csv",
    "data/bank.csv",
    "data/budgets/Marketing.xlsx",
    "data/budgets/Operations.xlsx",
    "data/budgets/Sales.xlsx",
    "data/books.csv",
    "data/crm.csv",
    "data/crm-decisions.csv",
    "data/customers.csv",
    "data/messy-sales.csv",
    "data/nights/customers-2025-03-01.csv",
    "data/nights/customers-2025-03-02.csv",
    "data/nights/customers-2025-03-03.csv",
    "data/nights/orders-2025-03-01.csv",
    "data/nights/orders-2025-03-02.csv",
    "data/nights/orders-2025-03-03.csv",
    "data/orders.csv",
    "data/statement.csv",
    "data/stock-north.csv",
    "data/stock-south.csv",
    "data/Totals.dtsx"
];

/// Copies the files that the folder lacks, and returns how many those were.
pub fn copy_to(folder: &Path) -> io::Result<usize> {
    // A link is the user's own too, wherever it leads.
    let missing: Vec<_> = FILES.iter().filter(|(path, _)| folder.join(path).symlink_metadata().is_err()).collect();
    missing.iter().try_for_each(|(path, content)| crate::replacing::replace(&folder.join(path), content))?;
    Ok(missing.len())
}

/// Copies the examples to the user's own folder, and returns the path of one.
pub fn install(home: &Path, name: &str) -> io::Result<PathBuf> {
    let folder = home.join("examples");
    copy_to(&folder).map(|_| folder.join(name))
}
