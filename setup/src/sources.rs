//! The files of the checkout that this program carries.

/// Each file's path in the checkout, and its content.
pub(crate) static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// Changes whenever one of the files does.
pub(crate) const RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCES_CHECKSUM"));

pub(crate) const MARKER_HEADERS: &str = "markers-include/include";
pub(crate) const ROCTX_HEADERS: &str = "runtime/include";

/// The files below a folder of the checkout, by their path from there.
pub(crate) fn under(folder: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES.iter().filter_map(move |&(path, content)| Some((path.strip_prefix(folder)?.strip_prefix('/')?, content)))
}
