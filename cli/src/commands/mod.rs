//! The subcommands. Each module has `Args`, whose doc comment is its help, and `run`.

use anyhow::Result;

use crate::Global;
use crate::status::Status;

mod adapter;
mod completions;
mod conform;

macro_rules! commands {
    ($($name:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($name($module::Args),)*
        }

        impl Command {
            pub fn run(self, global: &Global) -> Result<Status> {
                match self {
                    $(Self::$name(args) => $module::run(args, global),)*
                }
            }
        }
    };
}

commands! {
    // One file.

    // A column family.

    // The conformance suite.
    Conform => conform,
    Adapter => adapter,

    // Fuzzing.

    // The shell.
    Completions => completions,
}
