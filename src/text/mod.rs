//! What Flumen knows of words, names and addresses. Nothing here works on columns.

pub mod casing;
pub mod english;
pub mod lists;
pub mod person;
pub mod phrases;
pub mod postal;
pub mod streets;
