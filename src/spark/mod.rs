//! A package as a PySpark job.
