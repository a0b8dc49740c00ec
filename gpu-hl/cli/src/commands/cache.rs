//! `gpu-hl cache`: shows and clears the disk cache of compiled kernels.

use anyhow::{Context, Result};
use gpu_hl::cache::{self, Settings, Usage};
use serde_json::json;

use super::size;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(value_enum, default_value_t = Action::Show)]
    action: Action,

    /// Print one JSON object.
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Tell where it is, and what it holds.
    Show,
    /// Remove every entry. Other files in its folder stay.
    Clear,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let Settings {
        enabled,
        folder,
        limit,
        ..
    } = cache::settings();
    let folder = folder.map(|folder| folder.display().to_string());
    let place = folder.as_deref().unwrap_or("none; set GPU_HL_CACHE_DIR");
    let Usage { entries, bytes, .. } = match args.action {
        Action::Show => cache::usage().with_context(|| format!("cannot list {place}"))?,
        Action::Clear => cache::clear().with_context(|| format!("cannot clear {place}"))?,
    };
    let contents = format!(
        "{entries} {}, {}",
        if entries == 1 { "kernel" } else { "kernels" },
        size(bytes)
    );
    super::print(&match args.action {
        _ if args.json => {
            let object = json!({
                "enabled": enabled,
                "folder": folder,
                "limit": limit,
                "entries": entries,
                "bytes": bytes,
            });
            format!("{object:#}")
        }
        Action::Show => {
            let state = if enabled && folder.is_some() {
                "on"
            } else {
                "off"
            };
            format!(
                "cache   {state}\nfolder  {place}\nholds   {contents}\nlimit   {}",
                size(limit)
            )
        }
        Action::Clear => format!("folder   {place}\nremoved  {contents}"),
    })
}
