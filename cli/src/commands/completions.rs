//! `hfile completions`

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::status::Status;
use crate::stdout::Stdout;
use crate::{Arguments, Global};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(hfile completions bash)
  hfile completions fish > ~/.config/fish/completions/hfile.fish")]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: Args, _: &Global) -> Result<Status> {
    let mut out = Stdout::for_data();
    clap_complete::generate(args.shell, &mut Arguments::command(), "hfile", out.buffer());
    out.flush()?;
    Ok(Status::Success)
}
