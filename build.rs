fn main() {
    // `include_dir!` does not notice a file that is added to or removed from an embedded directory.
    println!("cargo::rerun-if-changed=rules");
}
