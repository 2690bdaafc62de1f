//! Running other programs.

use std::process::{Command, Output, Stdio};

use serde_json::Value;

use crate::{Result, root};

/// The cargo that started us, at the root of the checkout, with its progress shown.
pub fn cargo() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(root()).stderr(Stdio::inherit());
    cargo
}

/// Runs a program that prints to our own output.
pub fn run(command: &mut Command) -> Result {
    capture(command.stdout(Stdio::inherit()).stderr(Stdio::inherit())).map(drop)
}

/// Runs a program and returns what it printed. A failure is an error that quotes it.
pub fn capture(command: &mut Command) -> Result<Output> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|cause| format!("cannot run {program}: {cause}"))?;
    if !output.status.success() {
        let message = format!("{program} failed ({})\n{}", output.status, String::from_utf8_lossy(&output.stderr));
        return Err(message.trim_end().into());
    }
    Ok(output)
}

/// Runs a build, and returns what cargo says of each thing that it made.
pub fn build(cargo: &mut Command) -> Result<Vec<Value>> {
    let messages = capture(cargo.arg("--message-format=json-render-diagnostics"))?.stdout;
    Ok(serde_json::Deserializer::from_slice(&messages).into_iter().flatten().collect())
}
