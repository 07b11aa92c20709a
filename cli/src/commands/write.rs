//! `hfile write`

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hfile_format::rewrite::{Changes, Rewrite, block_size_of};
use hfile_format::{OwnedCell, ReadOptions, Reader, TagStorage, WriteOptions, Writer};

use crate::Global;
use crate::cell_json::parse_cell;
use crate::input::{self, KeyArgs, name_of};
use crate::lines::Lines;
use crate::output_file::{OutputArgs, OutputFile};
use crate::status::{Status, note};

/// Make an HFile from JSON lines in order, as `hfile cells` prints them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hfile write OUT encoding=FAST_DIFF bloom=ROW < cells.jsonl
  hfile cells FILE | sed s/old/new/ | hfile write OUT --like FILE")]
pub struct Args {
    /// The file to make
    output: PathBuf,
    /// Its settings, as `hfile rewrite --help` lists them
    #[arg(value_name = "NAME=VALUE")]
    settings: Vec<String>,
    /// The JSON lines; - is standard input
    #[arg(long, value_name = "FILE", default_value = "-")]
    from: PathBuf,
    /// Take the other settings, the file info and the meta blocks from this HFile
    #[arg(long, value_name = "FILE")]
    like: Option<PathBuf>,
    #[command(flatten)]
    force: OutputArgs,
    #[command(flatten)]
    keys: KeyArgs,
}

pub fn run(args: Args, global: &Global) -> Result<Status> {
    let keys = args.keys.read_options()?;
    let mut options = WriteOptions { threads: global.threads(), ..settings(&args, &keys)? };
    let from = if args.from == Path::new("-") { Path::new("/dev/stdin") } else { &args.from };
    let inputs: Vec<&Path> = args.like.as_deref().into_iter().chain([from]).collect();
    let start = |options: &WriteOptions| -> Result<(OutputFile, Writer<File>)> {
        let output = args.force.create(&args.output, &inputs)?;
        let writer = Writer::new(output.file().try_clone()?, options)?;
        Ok((output, writer))
    };
    let (mut output, mut writer) = start(&options)?;
    let (mut lines, mut cell) = (Lines::open(&args.from)?, OwnedCell::default());
    let [tags_named, ids_named] = ["tags", "seqids"].map(|name| Changes(&args.settings).names(name));
    while let Some(line) = lines.next_line()? {
        parse_cell(line, &mut cell).with_context(|| lines.place())?;
        let needs_tags = !cell.tags.is_empty() && options.tags == TagStorage::Absent && !tags_named;
        let needs_ids = cell.sequence_id != 0 && !options.sequence_ids && !ids_named;
        if needs_tags || needs_ids {
            ensure!(
                !needs_tags || options.version.major > 2,
                "{}: version 2 has no tags: add version=3.3, or tags=false to drop them",
                lines.place()
            );
            // Only now is it known that cells need the room, so those before this one are copied.
            options.tags = if needs_tags { TagStorage::Plain } else { options.tags };
            options.sequence_ids |= needs_ids;
            let earlier = Reader::new(writer.finish().with_context(|| name_of(&args.output))?, &keys)?;
            (output, writer) = start(&options)?;
            let mut cursor = earlier.cursor();
            while let Some(cell) = cursor.next_cell()? {
                writer.append(cell).with_context(|| name_of(&args.output))?;
            }
        }
        writer.append(cell.as_cell()).map_err(|error| {
            let place = if error.io_kind().is_some() { name_of(&args.output) } else { lines.place() };
            anyhow::Error::from(error).context(place)
        })?;
    }
    writer.finish().with_context(|| name_of(&args.output))?;
    output.commit()?;
    Ok(Status::Success)
}

fn settings(args: &Args, keys: &ReadOptions) -> Result<WriteOptions> {
    let Some(like) = &args.like else {
        let mut options = WriteOptions { master_key: keys.master_key.clone(), ..WriteOptions::default() };
        options.codec.zstd_dictionary.clone_from(&keys.zstd_dictionary);
        Changes(&args.settings).apply(&mut options)?;
        return Ok(options);
    };
    let reader = input::open(like, keys)?;
    let mut plan =
        Rewrite::plan(&reader, &args.settings, keys.master_key.clone()).with_context(|| name_of(like))?;
    if plan.keeps_blocks {
        plan.options.block_size = block_size_of(&reader).with_context(|| name_of(like))?;
    }
    plan.notes.iter().for_each(note);
    Ok(plan.options)
}
