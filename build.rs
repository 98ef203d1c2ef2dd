//! Rebuilds when a manifest or a witness changes: the binary embeds them.

fn main() {
    println!("cargo::rerun-if-changed=mutants");
}
