//! The `lanewise` program. The Python package runs the same command.

use std::process::ExitCode;

fn main() -> ExitCode {
    lanewise_cli::run(std::env::args_os()).into()
}
