//! Where the peers' times come from: Python, an earlier run, or nowhere.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use gpu_hl::{Backend, Device};
use serde_json::{Value, json};

use super::{Program, first_call};
use crate::python::{NUMPY, Peer};

pub(super) const SCRIPT: &str = include_str!("peers.py");

/// Each peer's milliseconds for one row.
pub(super) type PeerTimes = BTreeMap<String, f64>;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// In the rows of tensors and of the host, time no peer, and print only our times.
    #[arg(long)]
    pub no_peers: bool,
    /// In the rows of tensors, start no Python, and take its times from an earlier run's output.
    #[arg(long, value_name = "RESULTS", conflicts_with = "no_peers")]
    peers_from: Option<PathBuf>,
}

pub(super) enum Peers {
    Live {
        peers: Vec<Peer>,
        small: bool,
        stands_in: bool,
    },
    /// The lines of an earlier run on the same kind of device.
    Recorded(Vec<Value>),
}

impl Peers {
    /// Has the peers of `programs` load and compile them all, side by side, and waits for that.
    pub(super) fn new(
        options: &Options,
        programs: &[&Program],
        device: &Device,
        small: bool,
    ) -> Result<Self> {
        if let Some(file) = &options.peers_from {
            let failure = || format!("could not read {}", file.display());
            return Self::recorded(file, device).with_context(failure);
        }
        let has_cuda = device.info().backend == Backend::Cuda;
        // On tiny inputs NumPy stands in for the others, so their programs can be tried anywhere.
        let stands_in = small && !has_cuda;
        let mut names = Vec::new();
        names.extend(programs.iter().flat_map(|program| program.peers));
        names.retain(|&name| has_cuda || name == NUMPY);
        if stands_in {
            names.push(NUMPY);
        }
        names.sort_unstable();
        names.dedup();
        if options.no_peers || names.is_empty() {
            return Ok(Self::Recorded(Vec::new()));
        }

        let start = Instant::now();
        let mut peers = Vec::new();
        for name in names {
            match Peer::start(SCRIPT, name) {
                Ok(peer) => peers.push(peer),
                Err(error) => eprintln!("{name} is left out: {error:#}"),
            }
        }
        for peer in &mut peers {
            for program in programs {
                if runs(peer, program, stands_in) && !program.times_first_call {
                    peer.ask(&request(program, small, 0));
                }
            }
        }
        peers.retain_mut(|peer| {
            let name = peer.name;
            peer.answer()
                .inspect_err(|error| eprintln!("{name} is left out: {error:#}"))
                .is_ok()
        });
        peers.iter_mut().for_each(Peer::finish);
        eprintln!(
            "The peers loaded and compiled in {:.0} s.",
            start.elapsed().as_secs_f64()
        );
        Ok(Self::Live {
            peers,
            small,
            stands_in,
        })
    }

    fn recorded(file: &Path, device: &Device) -> Result<Self> {
        let mut lines = Vec::new();
        for line in std::fs::read_to_string(file)?.lines() {
            let line: Value = serde_json::from_str(line)?;
            if line["device"] == device.info().name.as_str() {
                lines.push(line);
            }
        }
        Ok(Self::Recorded(lines))
    }

    /// Times the peers of the row `name`, one at a time. One that fails is reported and left out.
    pub(super) fn time(&mut self, name: &str, program: &Program) -> Result<PeerTimes> {
        let (peers, small, stands_in) = match self {
            Self::Live {
                peers,
                small,
                stands_in,
            } => (peers, *small, *stands_in),
            Self::Recorded(lines) => {
                return match lines
                    .iter()
                    .rfind(|line| line["row"] == name && line["peers"].is_object())
                {
                    Some(line) => Ok(serde_json::from_value(line["peers"].clone())?),
                    None => Ok(PeerTimes::new()),
                };
            }
        };
        let mut times = PeerTimes::new();
        for peer in peers
            .iter_mut()
            .filter(|peer| runs(peer, program, stands_in))
        {
            let outcome = if program.times_first_call {
                first_call::of_peer(peer.name, &request(program, small, 0))
            } else {
                peer.time(&request(program, small, program.samples))
            };
            match outcome {
                Ok(ms) => _ = times.insert(peer.name.into(), ms),
                Err(error) => eprintln!("{name}: {} is left out: {error:#}", peer.name),
            }
        }
        Ok(times)
    }
}

fn runs(peer: &Peer, program: &Program, stands_in: bool) -> bool {
    // NumPy has no such type.
    let can_stand_in = program.dtype != "bfloat16";
    (stands_in && can_stand_in) || program.peers.contains(&peer.name)
}

fn request(program: &Program, small: bool, samples: usize) -> Value {
    json!({
        "program": program.python,
        "dtype": program.dtype,
        "sizes": program.sizes(small),
        "samples": samples,
    })
}
