//! `hfile salvage`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use hfile_format::OwnedKey;
use hfile_format::salvage::{Damage, Loss, Survey};

use crate::Global;
use crate::cell_text::push_bare_key;
use crate::input::{self, KeyArgs, name_of};
use crate::output_file::OutputArgs;
use crate::status::{Status, note};
use crate::stdout::Stdout;

/// Save every intact block of a damaged file, and name the keys that were lost
#[derive(clap::Args)]
#[command(after_help = "\
The exit status is 0 if every cell was saved, and 1 if some were lost, or may have been.

Examples:
  hfile salvage DAMAGED OUT
  hfile salvage DAMAGED OUT tags=true seqids=true")]
pub struct Args {
    /// The damaged file
    input: PathBuf,
    /// The file to make
    output: PathBuf,
    /// Its settings, as for `rewrite`. Where the damaged file no longer says, tags, seqids and comparator
    /// describe that too
    #[arg(value_name = "NAME=VALUE")]
    changes: Vec<String>,
    #[command(flatten)]
    force: OutputArgs,
    #[command(flatten)]
    keys: KeyArgs,
}

pub fn run(args: Args, global: &Global) -> Result<Status> {
    let keys = args.keys.read_options()?;
    let source = input::open_source(&args.input).with_context(|| name_of(&args.input))?;
    let output = args.force.create(&args.output, &[&args.input])?;
    let survey = Survey::new(source, &keys, &args.changes).with_context(|| name_of(&args.input))?;
    let outcome = (survey.save(output.file(), keys.master_key, global.threads()))
        .with_context(|| format!("{} to {}", name_of(&args.input), name_of(&args.output)))?;
    output.commit()?;

    let mut out = Stdout::for_verdict();
    for Damage { range, error } in &outcome.damage {
        writeln!(
            out,
            "skipped {} bytes at offset {}: {}",
            range.end - range.start,
            range.start,
            error.without_kind()
        )?;
    }
    for Loss { after, before } in &outcome.losses {
        push_bound(out.buffer(), "lost: any cells ", after, "after ", "from the start");
        push_bound(out.buffer(), " and ", before, "before ", "up to the end");
        writeln!(out)?;
    }
    let stated = outcome.stated_cells.filter(|_| !outcome.losses.is_empty());
    let of_stated = stated.map(|count| format!(" of {count}")).unwrap_or_default();
    writeln!(out, "saved {}{of_stated} cells, from {} data blocks", outcome.cells, outcome.blocks)?;
    out.flush()?;
    outcome.notes.iter().for_each(note);
    Ok(if outcome.losses.is_empty() { Status::Success } else { Status::Failure })
}

fn push_bound(out: &mut Vec<u8>, lead: &str, key: &Option<OwnedKey>, relation: &str, unbounded: &str) {
    out.extend_from_slice(lead.as_bytes());
    out.extend_from_slice(if key.is_some() { relation } else { unbounded }.as_bytes());
    key.iter().for_each(|key| push_bare_key(out, key.as_key()));
}
