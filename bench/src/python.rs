//! The Python peers. Each is a process whose script answers requests, in JSON, a line at a time.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;

/// How long a peer may take to load, or to answer one request.
const TIME_LIMIT: Duration = Duration::from_secs(90);

/// The same for NumPy. Its samples of `host-heat` take minutes on a slow or busy machine.
const NUMPY_TIME_LIMIT: Duration = Duration::from_secs(900);

/// The name of the one peer that needs no GPU.
pub(crate) const NUMPY: &str = "numpy";

pub(crate) struct Peer {
    pub name: &'static str,
    process: Child,
    requests: ChildStdin,
    /// Each line that it prints, and when.
    answers: Receiver<(String, Instant)>,
    /// When it started on what it has not answered yet.
    busy_since: Instant,
    unanswered: usize,
}

impl Peer {
    /// Starts it, and does not wait. Its first [`answer`](Self::answer) says whether it loaded.
    pub(crate) fn start(script: &str, name: &'static str) -> Result<Self> {
        let mut process = Command::new("python3")
            .args(["-c", script, name])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("python3 could not be started")?;
        let requests = process.stdin.take().context("its input is a pipe")?;
        let output = process.stdout.take().context("its output is a pipe")?;
        let (sender, answers) = mpsc::channel();
        std::thread::spawn(move || {
            let mut lines = BufReader::new(output).lines().map_while(Result::ok);
            lines.try_for_each(|line| sender.send((line, Instant::now())).map_err(drop))
        });
        Ok(Self {
            name,
            process,
            requests,
            answers,
            busy_since: Instant::now(),
            unanswered: 1,
        })
    }

    /// Sends a request, and does not wait.
    pub(crate) fn ask(&mut self, request: &Value) {
        if self.unanswered == 0 {
            self.busy_since = Instant::now();
        }
        self.unanswered += 1;
        // This fails only if the process has ended, which `answer` reports.
        _ = writeln!(self.requests, "{request}");
    }

    /// Waits for the next answer. A peer that passes the time limit is ended.
    pub(crate) fn answer(&mut self) -> Result<Value> {
        self.unanswered -= 1;
        let limit = match self.name {
            NUMPY => NUMPY_TIME_LIMIT,
            _ => TIME_LIMIT,
        };
        let time_left = limit.saturating_sub(self.busy_since.elapsed());
        let (line, time) = self.answers.recv_timeout(time_left).map_err(|error| {
            self.end();
            match error {
                RecvTimeoutError::Timeout => anyhow!("it gave no answer in {limit:?}"),
                RecvTimeoutError::Disconnected => anyhow!("its process has ended"),
            }
        })?;
        self.busy_since = time;
        let answer: Value = serde_json::from_str(&line)?;
        if let Some(error) = answer["error"].as_str() {
            bail!("{error}");
        }
        Ok(answer)
    }

    /// The milliseconds that it gives for a request.
    pub(crate) fn time(&mut self, request: &Value) -> Result<f64> {
        self.ask(request);
        self.answer()?["ms"]
            .as_f64()
            .context("its answer has no time")
    }

    /// Waits until it has answered every request. A program that fails here fails again, and is
    /// reported, when it is timed.
    pub(crate) fn finish(&mut self) {
        while self.unanswered > 0 {
            _ = self.answer();
        }
    }

    fn end(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.end();
    }
}
