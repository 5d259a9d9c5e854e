//! The `gfxbin` program.

fn main() -> std::process::ExitCode {
    gfxbin_cli::main()
}
