pub fn open(_: Option<std::path::PathBuf>) -> Result<(), String> {
    Ok(())
}
