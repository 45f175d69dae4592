//! The example packages, built in so that the start page can offer them anywhere.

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
    "data/stock-south.csv"
];

/// Copies the examples to the user's own folder, keeping any that are there, and returns the path of one.
pub fn install(home: &Path, name: &str) -> io::Result<PathBuf> {
    let folder = home.join("examples");
    for (path, content) in FILES.iter().filter(|(path, _)| !folder.join(path).exists()) {
        crate::replacing::replace(&folder.join(path), content)?;
    }
    Ok(folder.join(name))
}
