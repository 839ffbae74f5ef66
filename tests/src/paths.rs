//! Where the checkout keeps things. A file that is missing fails the test, with what to run.

use std::path::{Path, PathBuf};

/// The top of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the package lies in the workspace")
}

fn existing(path: PathBuf, remedy: &str) -> PathBuf {
    assert!(path.exists(), "{} is missing: {remedy}", path.display());
    path
}

/// A product of `make build`.
pub fn built(name: &str) -> PathBuf {
    existing(root().join("target/release").join(name), "run make build")
}

/// `libsqttpass.so`.
pub fn plugin() -> PathBuf {
    built("libsqttpass.so")
}

/// The `sqtt-markers` command.
pub fn cli() -> PathBuf {
    built("sqtt-markers")
}

/// A file in `kernels/`.
pub fn kernel(name: &str) -> PathBuf {
    root().join("kernels").join(name)
}

/// A file in `../shared`, the third-party material that only `make test-full` uses.
pub fn shared(name: &str) -> PathBuf {
    existing(root().join("../shared").join(name), "this test needs the folder ../shared beside the checkout")
}
