//! A failure as a folder of plain files, which means the same whatever becomes of the generator.
//!
//! | File | Holds |
//! |---|---|
//! | `case.json` | Id, rule, level, origin, and what is demanded |
//! | `requests.txt` | The protocol's lines, with paths within the folder |
//! | `cells.txt` | The file's cells, or those to write |
//! | `file.hfile` | The file that the requests name |
//! | `intact.bin` | That file before it was damaged |
//! | `report.md` | The failure, for people |

mod report;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hfile_format::verify::verify;
use hfile_format::{AesKey, OwnedCell, Rule, WriteOptions};
use serde::{Deserialize, Serialize};

use crate::protocol::{cell_line, parse_cell};
use crate::{
    Case, DEFAULT_TIMEOUT, DamageTrial, Fields, Level, Outcome, ReadTrial, Request, Secrets, Session,
    Specimen, Target, Trial, Verdict, WriteTrial, judge,
};

const CASE: &str = "case.json";
const REQUESTS: &str = "requests.txt";
const CELLS: &str = "cells.txt";
const FILE: &str = "file.hfile";
const INTACT: &str = "intact.bin";
const DICTIONARY: &str = "dictionary.bin";
const REPORT: &str = "report.md";

/// What the answers must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Demand {
    /// Those that follow from the cells.
    RightAnswer,
    RightAnswerOrRefusal,
    Refusal,
    /// Any, but no crash, fault, hang or flood.
    Survival,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Manifest {
    id: String,
    rule: String,
    level: Level,
    origin: String,
    demand: Demand,
}

/// A trial on which some implementation failed.
#[derive(Clone, Debug)]
pub struct Reproducer {
    /// The finding's id.
    pub id: String,
    /// The rule that was broken.
    pub rule: Rule,
    /// How binding it is.
    pub level: Level,
    /// Where the failure was seen.
    pub origin: String,
    /// What is asked.
    pub trial: Trial,
}

impl Reproducer {
    pub(crate) fn new(id: String, trial: Trial, verdict: &Verdict, origin: String) -> Self {
        let rule = match &trial {
            Trial::Damage(trial) if trial.must_reject => Rule::TrailerMagic,
            Trial::Damage(trial) => {
                let report = verify(trial.damaged.clone(), &trial.intact.file.read_options(), 1);
                report.worst().and_then(|finding| finding.error.rule()).unwrap_or(Rule::FileLimits)
            }
            Trial::Write(trial) if trial.must_refuse => Rule::WriteOrder,
            _ => verdict.rule.or(verdict.verb.map(|verb| verb.rule())).unwrap_or(Rule::CursorScan),
        };
        Self { id, rule, level: verdict.level.unwrap_or(Level::Must), origin, trial }
    }

    /// The id as a name that any file system takes.
    pub(crate) fn folder_name(&self) -> String {
        self.id.replace('/', "-").chars().take(200).collect()
    }

    /// The file that the requests name.
    pub(crate) fn file(&self) -> Option<&[u8]> {
        match &self.trial {
            Trial::Read(trial) => Some(&trial.file.bytes),
            Trial::Damage(trial) => Some(&trial.damaged),
            _ => None,
        }
    }

    fn demand(&self) -> Demand {
        match &self.trial {
            Trial::Damage(DamageTrial { must_reject: true, .. }) => Demand::Refusal,
            Trial::Write(WriteTrial { must_refuse: true, .. }) => Demand::Refusal,
            Trial::Damage(DamageTrial { may_differ: true, .. }) => Demand::Survival,
            Trial::Damage(_) => Demand::RightAnswerOrRefusal,
            _ => Demand::RightAnswer,
        }
    }

    fn contents(&self) -> (&[OwnedCell], Secrets) {
        match &self.trial {
            Trial::Read(trial) | Trial::Damage(DamageTrial { intact: trial, .. }) => {
                (&trial.file.model.cells, trial.file.secrets.clone())
            }
            Trial::Write(trial) => (&trial.cells, Secrets::of(&trial.options)),
            Trial::Store(_) => Default::default(),
        }
    }

    fn requests(&self) -> String {
        let (_, Secrets { master_key, dictionary }) = self.contents();
        let mut requests = Vec::from_iter(master_key.map(|key| Request::Key(key.expose().to_vec())));
        requests.extend(dictionary.map(|_| Request::Dictionary(Some(DICTIONARY.into()))));
        match &self.trial {
            Trial::Read(trial) | Trial::Damage(DamageTrial { intact: trial, .. }) => {
                requests.extend(
                    trial
                        .queries
                        .iter()
                        .map(|query| Request::File { path: FILE.into(), query: query.clone() }),
                );
            }
            Trial::Write(trial) => {
                let options =
                    trial.options.changed().iter().map(|(name, value)| format!("{name}={value}")).collect();
                requests.push(Request::Write { path: "written.hfile".into(), cells: CELLS.into(), options });
            }
            Trial::Store(_) => {}
        }
        requests.iter().map(Request::to_line).collect()
    }

    /// Writes its files into `folder`, in place of those of an earlier finding there.
    pub(crate) fn save(&self, folder: &Path, report: &str) -> Result<()> {
        let Self { id, rule, level, origin, trial } = self;
        let manifest = Manifest {
            id: id.clone(),
            rule: rule.to_string(),
            level: *level,
            origin: origin.clone(),
            demand: self.demand(),
        };
        let (cells, secrets) = self.contents();
        let files = [
            (CASE, Some((serde_json::to_string_pretty(&manifest)? + "\n").into_bytes())),
            (REQUESTS, Some(self.requests().into_bytes())),
            (CELLS, Some(cells.iter().flat_map(|cell| cell_line(cell.as_cell()).into_bytes()).collect())),
            (FILE, self.file().map(Vec::from)),
            (
                INTACT,
                if let Trial::Damage(trial) = trial { Some(trial.intact.file.bytes.clone()) } else { None },
            ),
            (DICTIONARY, secrets.dictionary.map(|bytes| bytes.to_vec())),
            (REPORT, Some(report.into())),
        ];
        let write = |(name, bytes): (&str, Option<Vec<u8>>)| {
            bytes.map_or(Ok(()), |bytes| fs::write(folder.join(name), bytes))
        };
        (fs::create_dir_all(folder).and_then(|()| files.into_iter().try_for_each(write)))
            .with_context(|| format!("cannot write to {}", folder.display()))
    }

    /// Reads a finding's or a regression's folder.
    pub fn load(folder: &Path) -> Result<Self> {
        Self::parse(|name| Ok(fs::read(folder.join(name))?))
            .with_context(|| format!("{} is not a finding", folder.display()))
    }

    fn parse(read: impl Fn(&str) -> Result<Vec<u8>>) -> Result<Self> {
        let read = |name: &str| read(name).with_context(|| name.to_owned());
        let Manifest { id, rule, level, origin, demand } =
            serde_json::from_slice(&read(CASE)?).context(CASE)?;
        let rule = rule.parse().context("no such rule")?;
        let cell = |line: &str| parse_cell(line.as_bytes(), Fields::ALL).map_err(anyhow::Error::msg);
        let cells =
            String::from_utf8(read(CELLS)?)?.lines().map(cell).collect::<Result<_>>().context(CELLS)?;
        let (mut secrets, mut queries) = (Secrets::default(), Vec::new());
        for line in String::from_utf8(read(REQUESTS)?)?.lines() {
            match Request::parse(line.as_bytes()) {
                Ok(Request::Key(key)) => secrets.master_key = Some(AesKey::new(&key)?),
                Ok(Request::Dictionary(_)) => secrets.dictionary = Some(read(DICTIONARY)?.into()),
                Ok(Request::File { query, .. }) => queries.push(query),
                Ok(Request::Write { options: pairs, .. }) => {
                    let mut options =
                        WriteOptions { master_key: secrets.master_key, ..WriteOptions::default() };
                    options.codec.zstd_dictionary = secrets.dictionary;
                    pairs.iter().try_for_each(|pair| options.set_pair(pair))?;
                    let must_refuse = demand == Demand::Refusal;
                    let trial =
                        Trial::Write(WriteTrial { cells, options, must_refuse, raw_lines: Vec::new() });
                    return Ok(Self { id, rule, level, origin, trial });
                }
                _ => bail!("{REQUESTS} has a line that is no query and no write"),
            }
        }
        ensure!(!queries.is_empty(), "{REQUESTS} asks nothing");
        let sound = read(if demand == Demand::RightAnswer { FILE } else { INTACT })?;
        let intact = ReadTrial { file: Specimen::new(sound, cells, secrets)?.into(), queries };
        let (must_reject, may_differ) = (demand == Demand::Refusal, demand == Demand::Survival);
        let trial = match demand {
            Demand::RightAnswer => Trial::Read(intact),
            _ => Trial::Damage(DamageTrial {
                intact,
                damaged: read(FILE)?,
                must_reject,
                may_differ,
                secrets: None,
            }),
        };
        Ok(Self { id, rule, level, origin, trial })
    }
}

/// Copies the finding in `folder` to the new folder `name` within `regressions`, if the reference passes it.
pub fn keep(folder: &Path, regressions: &Path, name: &str, origin: &str) -> Result<PathBuf> {
    let is_plain =
        |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || "-.".contains(letter);
    ensure!(
        name.starts_with(char::is_alphanumeric) && name.chars().all(is_plain),
        "a name has only a-z, 0-9, - and ."
    );
    ensure!(regressions.is_dir(), "{} is not a folder", regressions.display());
    let kept = regressions.join(name);
    ensure!(!kept.exists(), "{} exists", kept.display());
    let reproducer = Reproducer { origin: origin.to_owned(), ..Reproducer::load(folder)? };
    let verdict = judge(&mut Session::start(&Target::reference(), DEFAULT_TIMEOUT)?, &reproducer.trial)?;
    ensure!(verdict.outcome == Outcome::Pass, "the reference does not pass it either: {verdict}");
    reproducer.save(&kept, &fs::read_to_string(folder.join(REPORT)).context(REPORT)?)?;
    Ok(kept)
}

/// A case for each regression.
pub(crate) fn cases() -> impl Iterator<Item = Case> {
    hfile_corpus::regressions().map(|regression| {
        let name = regression.name();
        let read = |file: &str| regression.file(file).map(Vec::from).context("it is missing");
        let Reproducer { id, rule, level, origin, trial } =
            Reproducer::parse(read).unwrap_or_else(|error| panic!("the regression {name}: {error:#}"));
        let kind = id.split('/').next().unwrap_or_default();
        let case = Case::new(format!("{kind}/regression/{name}"), rule, move || Ok(trial.clone()));
        if level == Level::Should { case.should() } else { case }.origin(origin)
    })
}
