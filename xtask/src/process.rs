//! Running other programs.

use std::process::{Command, Output};

use crate::Result;

/// Runs a program to its end and returns what it printed. A failure is an error that quotes it.
pub fn capture(command: &mut Command) -> Result<Output> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|cause| format!("cannot run {program}: {cause}"))?;
    if !output.status.success() {
        return Err(format!("{program} failed ({})\n{}", output.status, String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(output)
}
