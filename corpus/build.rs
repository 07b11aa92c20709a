fn main() {
    // Cargo does not watch `include_dir!`.
    println!("cargo::rerun-if-changed=regressions");
}
