//! Writes each target's seeds into its folder within the given one.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let corpus = PathBuf::from(env::args_os().nth(1).ok_or_else(|| io::Error::other("usage: seed FOLDER"))?);
    for (target, _) in hfile_fuzz::targets::ALL {
        fs::create_dir_all(corpus.join(target))?;
        for (index, seed) in hfile_fuzz::seeds::of(target).iter().enumerate() {
            fs::write(corpus.join(target).join(format!("golden-{index}")), seed)?;
        }
    }
    Ok(())
}
