//! Exported jobs, and their rows on a real Spark.
