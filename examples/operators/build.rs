fn main() {
    lanewise_build::operators("src/ops.rs");
}
