//! Rewriting, salvage and the layout, on the files that real HBase releases wrote.

#[path = "../support/golden.rs"]
mod golden;
mod layout;
mod rewrite;
mod salvage;
#[path = "../support/mod.rs"]
mod support;

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}
