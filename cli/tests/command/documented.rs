use std::process::Command;

use crate::{Folder, project, text};

/// Runs each `$` line of the manual's `console` blocks, and compares what it prints. `...` stands for more lines.
#[test]
#[cfg(unix)]
fn the_manual_shows_what_the_commands_print() {
    let folder = Folder::with(&[]);
    let manual = std::fs::read_to_string(project().join("docs/command.md")).unwrap();
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_hfile"));
    let path = format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
    std::os::unix::fs::symlink(project().join("golden"), folder.path("golden")).unwrap();
    let blocks = manual.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
    let examples: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(examples.len() > 10);
    for example in examples {
        let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1; {command}")]).env("PATH", &path).current_dir(folder.path(""));
        let printed = text(&shell.output().unwrap().stdout);
        match shown.trim_end().strip_suffix("...") {
            Some(start) => assert!(printed.starts_with(start), "{command}\n{printed}"),
            None => assert_eq!(printed.trim_end(), shown.trim_end(), "{command}"),
        }
    }
}
