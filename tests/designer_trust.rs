//! Tests, pauses, lineage and schedules in the designer.
