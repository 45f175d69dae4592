//! What SSIS and Informatica have beyond the kinds' own names and properties.

use super::{Kind, kind};

/// A vendor's transformation that is a kind with some settings made. Its kind's file hands it to `inventory::submit!`.
pub struct Preset {
    pub title: &'static str,
    pub kind: &'static str,
    /// As a TOML inline table.
    pub settings: &'static str,
}

inventory::collect!(Preset);

impl Preset {
    pub fn all() -> impl Iterator<Item = (&'static Self, &'static Kind)> {
        inventory::iter::<Self>.into_iter().filter_map(|preset| Some((preset, kind(preset.kind)?)))
    }
}

/// The properties that the vendors give to every transformation, and that have no use here.
pub const NOT_NEEDED_ANYWHERE: &[(&[&str], &str)] = &[
    (&["Name", "ID", "LineageID"], "Nodes and columns have names, and nothing else that identifies them."),
    (
        &["DataType", "Length", "Precision", "Scale", "CodePage", "ValidateExternalMetadata"],
        "A package stores no column lists. Types follow from the inputs at each check and run, and a Data Conversion changes them.",
    ),
    (&["IsSorted", "SortKeyPosition", "Sorted Input"], "No kind needs sorted input."),
    (&["ComparisonFlags"], "Flags belong to the keys of the kinds that compare text."),
    (&["LocaleID"], "Results never depend on a locale. A sort key and a Character Map take a language."),
    (
        &["Cache Directory", "Work Directory", "Data Cache Size", "Index Cache Size"],
        "A run has one memory budget, and temporary files take what does not fit.",
    ),
    (
        &["Scope"],
        "A node always works on all its input. To work on each transaction, group by its number from Transaction Control.",
    ),
    (&["Optional"], "Every wire has columns, so there is no node to skip for lack of them."),
];

impl Kind {
    /// Each vendor property that it has no use for, with the reason.
    pub fn all_not_needed(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let each = self.not_needed.iter().chain(NOT_NEEDED_ANYWHERE);
        let each = each.flat_map(|(names, reason)| names.iter().map(move |name| (*name, *reason)));
        each.filter(|(name, _)| !self.shape.has_vendor_name(name))
    }
}
