//! Workbooks. Calamine reads their cells. Sheets are written by our own code, since no library can put one into an
//! existing workbook and leave the rest as it is.

mod area;
mod below;
mod blank;
mod book;
mod cells;
mod content;
mod driver_names;
mod graft;
mod ods;
mod parts;
mod sheet;
mod styles;
mod taping;
mod workbook;

pub use area::{Area, Named};
pub use content::Content;
pub use driver_names::{field_number, respell, sheet_and_range};
pub use graft::graft;
pub use sheet::{Look, MOST_ROWS, sheet_name_problem};
pub use workbook::Workbook;

pub const EXTENSIONS: [&str; 5] = ["xlsx", "xlsm", "xlsb", "xls", "ods"];
