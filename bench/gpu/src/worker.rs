//! Rows are measured in a child process. A kernel that faults ends its process's use of the GPU and one that hangs
//! cannot be stopped from inside, so only a new process can go on to the next row.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A worker's first message. An [`Outcome`](crate::report::Outcome) for each row follows.
#[derive(Serialize, Deserialize)]
pub struct Ready {
    pub device: String,
    pub peer: Option<String>,
}

/// Sends a message from the worker to its parent.
pub fn send(message: &impl Serialize) -> Result<()> {
    println!("{}", serde_json::to_string(message)?);
    Ok(())
}

/// The parent's handle of a worker, which is ended on drop.
pub struct Worker {
    process: Child,
    lines: Receiver<String>,
}

impl Worker {
    /// Runs this program again with the same arguments, to measure the rows from `first_row` on.
    pub fn start(first_row: usize, seed: u64) -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.args([format!("--worker={first_row}"), format!("--seed={seed}")]).args(env::args_os().skip(1));
        Self::spawn(&mut command)
    }

    fn spawn(command: &mut Command) -> Result<Self> {
        let mut process = command.stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(process.stdout.take().expect("it was piped"));
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Ok(Self { process, lines })
    }

    pub fn receive<T: DeserializeOwned>(&mut self, patience: Duration) -> Result<T> {
        match self.lines.recv_timeout(patience) {
            Ok(line) => Ok(serde_json::from_str(&line)?),
            Err(RecvTimeoutError::Timeout) => bail!("no result in {patience:?}"),
            Err(RecvTimeoutError::Disconnected) => bail!("the measuring process ended ({})", self.process.wait()?),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // The wait lets the next worker have this one's device memory.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn results_before_a_crash_or_a_hang_are_kept() -> Result<()> {
        let cases = [("exit 3", Duration::MAX, "exit status: 3"), ("exec sleep 600", Duration::ZERO, "no result")];
        for (then, patience, cause) in cases {
            let mut worker = Worker::spawn(Command::new("sh").args(["-c", &format!("echo 7; {then}")]))?;
            assert_eq!(worker.receive::<u32>(Duration::MAX)?, 7);
            let error = worker.receive::<u32>(patience).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
        Ok(())
    }
}
