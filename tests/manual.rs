//! The commands and packages of the manual.
