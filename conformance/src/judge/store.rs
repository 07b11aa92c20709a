//! Reads and compactions of a column family.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use hfile_format::ReadOptions;

use super::answer::{cell_difference, conclude, size_of};
use super::write::check_output;
use super::{about, judge_each, provide};
use crate::protocol::{End, Request, Verb};
use crate::session::write_file;
use crate::{Secrets, Session, StoreQuery, StoreTrial, Verdict};

pub(super) fn judge(session: &mut Session, trial: &StoreTrial) -> Result<Verdict> {
    if let Some(verdict) = provide(session, &Secrets::default(), false)? {
        return Ok(verdict);
    }
    judge_each(&trial.queries, |query| {
        // Opening or compacting a family may move its files, so each request gets its own.
        let root = session.fresh_path("store");
        trial.write_files(&root.0)?;
        let verdict = ask(session, trial, &root.0, query)?;
        Ok(about(verdict, session, query.verb, format!("{} {}", query.verb, query.options.join(" "))))
    })
}

impl StoreTrial {
    /// Writes the family's folder and all the files under `root`.
    pub fn write_files(&self, root: &Path) -> Result<()> {
        let make = |folder: &Path| {
            fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))
        };
        make(&root.join(&self.folder))?;
        for (path, bytes) in &self.files {
            let path = root.join(path);
            make(path.parent().unwrap_or(root))?;
            write_file(&path, bytes)?;
        }
        Ok(())
    }
}

fn ask(session: &mut Session, trial: &StoreTrial, root: &Path, query: &StoreQuery) -> Result<Verdict> {
    let (folder, options, output) =
        (root.join(&trial.folder), query.options.clone(), session.fresh_path("hfile"));
    let request = match query.verb {
        Verb::Compact => Request::Compact { folder, path: output.0.clone(), options },
        _ => Request::Read { folder, options },
    };
    let cells: Vec<_> = query.expected.iter().flatten().map(Some).collect();
    let bytes =
        trial.files.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() + size_of(cells.iter().copied());
    let reply = session.ask(&request, bytes)?;
    let fields = trial.compared.shared_with(session.fields());
    Ok(match (&query.expected, reply.end) {
        (None, End::Ok) => Verdict::wrong("accepted", "it answers a request that it must reject"),
        (None, End::Reject(_)) => Verdict::default(),
        (Some(expected), End::Ok) if query.verb == Verb::Compact => {
            check_output(&output.0, &ReadOptions::default(), expected, fields)
                .map_or_else(|verdict| *verdict, |_| Verdict::default())
        }
        (Some(_), end) => {
            conclude(cell_difference(&cells, &reply.lines, fields, end == End::Ok), end, reply.lines.len())
        }
        (None, end) => Verdict::of_end(end),
    })
}
