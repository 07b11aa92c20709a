use std::io::{Read, Write};

use insta::assert_snapshot;

use crate::{Folder, flipped, numbered_cells, text};

const COMMANDS: [&str; 9] =
    ["dump", "layout", "cells", "write", "get", "verify", "rewrite", "salvage", "completions"];

#[test]
fn help_has_examples_and_completions_have_every_command() {
    let folder = Folder::with(&[]);
    let script = folder.output("completions bash");
    for command in COMMANDS {
        assert!(folder.output(&format!("{command} --help")).contains("Examples:"), "{command}");
        assert!(script.contains(&format!("hfile,{command})")), "{command}");
    }
    let help = folder.output("rewrite --help");
    assert!(hfile_format::WriteOptions::NAMES.iter().all(|name| help.contains(&format!(" {name}="))));
}

#[test]
fn a_file_is_replaced_only_on_request_and_the_input_never() {
    let folder = Folder::with(&["one-cell", "empty", "plain"]);
    std::fs::hard_link(folder.path("one-cell"), folder.path("same")).unwrap();
    folder.put("damaged", flipped(&folder.bytes("plain"), 2000));
    let before = folder.bytes("one-cell");
    assert_snapshot!(folder.transcript(&[
        "rewrite empty one-cell",
        "rewrite one-cell ./one-cell --force",
        "salvage one-cell same --force",
        "write one-cell --from one-cell --force",
        "rewrite damaged one-cell --force",
        "rewrite one-cell absent/out",
        "rewrite one-cell empty --force",
    ]));
    assert_eq!([folder.bytes("one-cell"), folder.bytes("empty")], [before.clone(), before]);
    assert_eq!(folder.names(), ["damaged", "empty", "one-cell", "plain", "same"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_kill_or_a_full_disk_leaves_no_output() {
    let folder = Folder::with(&[]);
    let cells = numbered_cells(2000, 1000);
    let mut child = folder.command("write out").spawn().unwrap();
    // A pipe holds far less than this, so most of it has been written out.
    child.stdin.as_ref().unwrap().write_all(cells.as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!folder.path("out").exists());

    // A limit on file sizes fails a write as a full disk does.
    let mut limited = std::process::Command::new("sh");
    folder.put("cells", cells);
    limited.args([
        "-c",
        r#"trap '' XFSZ; ulimit -f 100; exec "$0" write out --from cells"#,
        env!("CARGO_BIN_EXE_hfile"),
    ]);
    let output = limited.current_dir(folder.path("")).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(text(&output.stderr).starts_with("error: out: I/O error") && !folder.path("out").exists());
}

#[test]
fn a_closed_pipe_is_quiet_and_hides_no_damage() {
    let folder = Folder::with(&[]);
    folder.run_with("write file", numbered_cells(2000, 1000).as_bytes());
    folder.put("damaged", flipped(&folder.bytes("file"), 100));
    let many_files = format!("verify {} damaged", "absent ".repeat(3000));
    for (words, status) in
        [("dump -p file", 0), ("cells file", 0), ("layout --hex file", 0), (&many_files, 1)]
    {
        let mut child = folder.command(words).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), text(&output.stderr)), (Some(status), String::new()));
    }
}

#[test]
fn text_is_read_as_people_save_it() {
    let folder = Folder::with(&[]);
    let cells = numbered_cells(3, 1);
    let saved_forms = |clean: &str| {
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let others =
            [clean.replace('\n', "\n \n\n"), clean.replace('\n', "\r"), clean.trim_end().to_owned(), windows];
        others.map(String::into_bytes).into_iter().chain([utf16])
    };
    for saved in saved_forms(&cells) {
        folder.run_with("write file --force", &saved);
        let written = folder.output("cells file");
        assert_eq!(
            written
                .replace(r#""qualifier":"","#, "")
                .replace(r#""type":"Put","#, "")
                .replace(r#","seqid":0"#, ""),
            cells
        );
        std::fs::rename(folder.path("file"), folder.path("kept")).unwrap();
    }
    for (words, clean) in [("get kept --rows-from -", "row000002\nrow000000\n"), ("verify -", "kept\nkept\n")]
    {
        let expected = folder.run_with(words, clean.as_bytes());
        assert!(expected.status.success() && text(&expected.stdout).lines().count() >= 2);
        saved_forms(clean).for_each(|saved| assert_eq!(folder.run_with(words, &saved), expected));
    }
}

#[test]
#[cfg(unix)]
fn control_bytes_do_not_reach_the_terminal() {
    let folder = Folder::with(&[]);
    let cell = br#"{"row":"\u001b[2J","family":"\u0007","timestamp":1,"value":"\u009b","tags":[{"type":1,"value":"\r"}]}"#;
    assert!(folder.run_with("write \x1b.hfile meta_block=1b:1b", cell).status.success());
    for words in
        ["dump -pmbhsva \x1b.hfile", "layout --hex \x1b.hfile", "cells \x1b.hfile", "verify .", "cells \x1b"]
    {
        let transcript = folder.transcript(&[words]);
        let printed = transcript.split_once('\n').unwrap().1;
        assert!(
            !printed.contains(|character: char| character.is_control() && !"\n\t".contains(character)),
            "{words:?}"
        );
    }
}

#[test]
#[cfg(not(any(feature = "hdfs", feature = "s3")))]
fn a_build_without_a_store_says_how_to_get_it() {
    assert_snapshot!(
        Folder::with(&[]).transcript(&["cells hdfs://127.0.0.1:1/file", "verify s3://bucket/hbase"])
    );
}
