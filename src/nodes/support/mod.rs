//! Parts that several kinds share.

pub mod caching;
pub mod column_set;
pub mod conditions;
pub mod database;
pub mod date_replacements;
pub mod declared;
pub mod folder;
pub mod generated;
pub mod headings;
pub mod matching;
pub mod memory;
pub mod nearby;
pub mod ordering;
pub mod pairing;
pub mod reading;
pub mod repeats;
pub mod rows;
pub mod sampling;
pub mod settings;
pub mod tolerance;
pub mod totalling;
pub mod trial;
pub mod uniting;
pub mod window;
pub mod writing;
