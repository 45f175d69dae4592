#[global_allocator]
static ALLOCATOR: polars_ooc::Allocator = polars_ooc::Allocator;

fn main() -> std::process::ExitCode {
    flumen::cli::main()
}
