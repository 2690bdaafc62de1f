//! NumPy in a child process. It times its own calls, so the pipes cost it nothing.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use lanewise::bytemuck::{self, Pod};

use crate::Result;
use crate::number::Number;

pub struct NumPy {
    pub version: String,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl NumPy {
    /// The child ends when this is dropped, since its input closes.
    pub fn start() -> Result<Self> {
        let python = std::env::var("PYTHON").unwrap_or("python3".into());
        let missing = || format!("`{python}` cannot run NumPy: `pip install numpy`, or set PYTHON to one that has it");
        let mut command = Command::new(&python);
        command.args(["-c", include_str!("numpy_peer.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let Ok(Child { stdin: Some(requests), stdout: Some(replies), .. }) = command.spawn() else {
            return Err(missing().into());
        };
        let mut numpy = Self { version: String::new(), requests, replies: BufReader::new(replies) };
        numpy.version = numpy.line().map_err(|_| missing())?;
        Ok(numpy)
    }

    /// Runs `sort` or `argsort` on `keys`.
    pub fn time<K: Number, T: Pod>(&mut self, call: &str, keys: &[K], output: &mut [T]) -> Result<Duration> {
        writeln!(self.requests, "{call} {} {}", K::DTYPE, size_of_val(keys))?;
        self.requests.write_all(bytemuck::cast_slice(keys))?;
        let seconds = self.line()?.parse()?;
        self.replies.read_exact(bytemuck::cast_slice_mut(output))?;
        Ok(Duration::from_secs_f64(seconds))
    }

    fn line(&mut self) -> Result<String> {
        Ok((&mut self.replies).lines().next().ok_or("NumPy stopped")??)
    }
}
