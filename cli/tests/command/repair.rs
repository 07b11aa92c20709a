use insta::assert_snapshot;

use crate::{Folder, flipped, golden, numbered_cells, text};

#[test]
fn cells_and_write_lose_nothing() {
    let folder = Folder::with(&[]);
    let is_sampled =
        |name: &str| ["boundaries", "tag-e", "equal", "meta", "empty"].iter().any(|part| name.contains(part));
    for file in hfile_golden::files().iter().filter(|file| file.release == "2.6.4" && is_sampled(&file.name))
    {
        let keys = folder.put_golden("original", file);
        let cells = folder.output(&format!("cells original {keys}"));
        let order = file.option("comparator").unwrap_or("cell");
        for settings in [format!("comparator={order}"), format!("--like original {keys}")] {
            assert!(
                folder.run_with(&format!("write copy --force {settings}"), cells.as_bytes()).status.success()
            );
            assert!(
                folder.output(&format!("dump -p copy {keys}"))
                    == folder.output(&format!("dump -p original {keys}"))
            );
        }
        if keys.is_empty() && file.option("compression").is_none() {
            assert!(folder.bytes("copy") == file.bytes(), "{}", file.name);
        }
    }
}

#[test]
fn write() {
    let folder = Folder::with(&[]);
    let typed = [
        r#"{"row":"café \"q\"","family":"cf","timestamp":"9223372036854775807","value":"a\\b\\x5C\t"}"#,
        r#"{"row":"d","family":"cf","qualifier":"q","timestamp":2,"type":"deletecolumn","tags":[{"type":8}],"seqid":3}"#,
    ];
    folder.put("typed", typed.join("\n"));
    folder.put("unsorted", [typed[1], "", typed[0]].join("\r\n"));
    folder.put("misspelt", typed[0].replace("value", "vaule"));
    folder.put("rounded", typed[0].replace("\"9223372036854775807\"", "9.223372036854776e18"));
    assert_snapshot!(folder.transcript(&[
        "write out encoding=FAST_DIFF --from typed",
        "cells out",
        "write refused --from unsorted",
        "write refused --from misspelt",
        "write refused --from rounded",
        "write refused version=2.3 --from typed",
        "write refused encoding=ZIP --from typed",
    ]));
    assert!(!folder.path("refused").exists());
}

#[test]
fn rewrite() {
    let folder = Folder::with(&["tag-dictionary-diff"]);
    folder.put("old", golden("0.94.27/v2.0-plain").bytes());
    folder.put("tree", golden("1.7.2/v3.0-prefix-tree-mixed").bytes());
    assert_snapshot!(folder.transcript(&[
        "rewrite old new version=3.3",
        "rewrite old still-old",
        "rewrite tree flat",
        "rewrite tag-dictionary-diff refused version=2.3",
        "rewrite tag-dictionary-diff refused codec=GZ",
        "rewrite tag-dictionary-diff refused encryption=AES",
        "rewrite tag-dictionary-diff untagged version=2.3 tags=false",
        "verify new still-old flat untagged",
    ]));
    assert!(!folder.path("refused").exists());
}

#[test]
fn a_key_is_changed_and_never_printed() {
    let folder = Folder::with(&[]);
    let old_key = folder.put_golden("old", golden("2.6.4/aes-md5"));
    let new_key = "000102030405060708090a0b0c0d0e0f";
    folder.put("new.key", format!("{new_key}\r\n"));
    folder.put("short.key", &new_key[1..]);
    let transcript = folder.transcript(&[
        &format!("rewrite old new {old_key}--new-key-file new.key"),
        &format!("cells new {old_key}--limit 1"),
        "cells new --key-file short.key",
        "rewrite new clear --key-file new.key encryption=NONE",
        "verify clear",
    ]);
    assert_snapshot!(transcript);
    for words in ["cells new", "cells --help", "layout --hex new", "dump -m new"] {
        let output = folder.command(words).env("HFILE_KEY", new_key).output().unwrap();
        assert!(output.status.success() && !text(&output.stdout).replace(' ', "").contains(new_key));
    }
    assert_eq!(folder.output("cells clear"), folder.output(&format!("cells old {old_key}")));
}

#[test]
fn salvage() {
    let folder = Folder::with(&[]);
    folder.run_with("write file block_size=300 encoding=DIFF", numbered_cells(50, 20).as_bytes());
    let bytes = folder.bytes("file");
    folder.put("flipped", flipped(&bytes, 400));
    folder.put("cut", &bytes[..1200]);
    folder.put("no-trailer", &bytes[..bytes.len() - 4096]);
    folder.put("zeros", [0; 5000]);
    assert_snapshot!(folder.transcript(&[
        "salvage flipped out1",
        "salvage cut out2",
        "salvage no-trailer out3",
        "salvage zeros refused",
        "verify out1 out2 out3",
    ]));
    assert!(!folder.path("refused").exists());
}
