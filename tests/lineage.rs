//! Where columns come from, and the page that shows it.
