//! A process whose output is read with a deadline.

use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, thread};

use super::built_program;

pub(super) fn this_program() -> io::Result<Command> {
    env::current_exe().map(built_program)
}

/// Dropping it ends the process.
pub(super) struct Process {
    child: Child,
    lines: Receiver<String>,
}

impl Process {
    /// Standard output and error share a pipe, which keeps their lines in order.
    pub(super) fn start(mut command: Command) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let child = command
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| {
                sender.send(String::from_utf8_lossy(&line).trim_end().to_owned())
            })
        });
        Ok(Self { child, lines })
    }

    /// The next line, or nothing at the end of the output or at the deadline.
    pub(super) fn line(&self, deadline: Instant) -> Option<String> {
        self.lines
            .recv_timeout(deadline.checked_duration_since(Instant::now())?)
            .ok()
    }

    /// How it ended, or nothing if it still runs at the deadline.
    pub(super) fn wait(&mut self, deadline: Instant) -> Option<ExitStatus> {
        loop {
            match self.child.try_wait() {
                Ok(None) if Instant::now() < deadline => thread::sleep(Duration::from_millis(2)),
                status => return status.ok().flatten(),
            }
        }
    }

    pub(super) fn kill(&mut self) {
        if self.child.kill().is_ok() {
            drop(self.child.wait());
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
