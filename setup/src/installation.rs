//! Where the plugin, the ROCTx library and the headers are.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::compiler::variable;
use crate::{Compiler, Error, sources};

pub(crate) const PLUGIN: &str = "libsqttpass.so";
pub(crate) const ROCTX_LIBRARY: &str = "libsqttroctx.so";
/// In a folder that `setup` made, the file that says which release made it.
pub(crate) const RELEASE_FILE: &str = "release";

/// One plugin, with the ROCTx library and the headers that belong to it.
#[derive(Clone, Debug)]
pub struct Installation {
    /// The folder of both libraries.
    pub libraries: PathBuf,
    /// The folder of `markers.hpp`.
    pub headers: PathBuf,
    /// The folder of `roctx.h`. It is apart, so that it does not hide ROCm's own unasked.
    pub roctx_headers: PathBuf,
}

/// An XDG base folder. The specification has a relative path ignored.
pub(crate) fn xdg_home(name: &str, default: &str) -> Result<PathBuf, Error> {
    (variable(name).filter(|path| path.is_absolute()))
        .or_else(|| Some(env::home_dir()?.join(default)))
        .ok_or_else(|| Error::fixable("there is no home folder", format!("Set HOME or {name}.")))
}

pub(crate) fn data_home() -> Result<PathBuf, Error> {
    xdg_home("XDG_DATA_HOME", ".local/share")
}

/// Holds one folder for each compiler.
pub(crate) fn setups_folder() -> Result<PathBuf, Error> {
    Ok(data_home()?.join("sqtt-markers"))
}

/// The folders that this release's `setup` has made.
fn setups() -> Vec<PathBuf> {
    let entries = setups_folder().into_iter().flat_map(fs::read_dir).flatten().flatten();
    let is_current =
        |setup: &PathBuf| fs::read_to_string(setup.join(RELEASE_FILE)).is_ok_and(|made_by| made_by == sources::RELEASE);
    entries.map(|entry| entry.path()).filter(is_current).collect()
}

impl Installation {
    pub(crate) fn in_prefix(prefix: &Path) -> Self {
        let headers = prefix.join("include");
        Self { libraries: prefix.join("lib"), roctx_headers: headers.join("sqtt-roctx"), headers }
    }

    /// What came with this program: in its prefix, or in the checkout that built it.
    pub fn bundled() -> Option<Self> {
        let program = env::current_exe().ok()?;
        let folder = program.parent()?;
        let checkout = folder.ancestors().find(|root| root.join(sources::MARKER_HEADERS).is_dir()).map(|root| Self {
            libraries: folder.to_owned(),
            headers: root.join(sources::MARKER_HEADERS),
            roctx_headers: root.join(sources::ROCTX_HEADERS),
        });
        checkout.into_iter().chain(folder.parent().map(Self::in_prefix)).find(|found| found.plugin().is_file())
    }

    /// What `setup` built for the named or the default compiler, and failing that [`Self::bundled`].
    pub fn for_compiler(named: Option<&Path>) -> Result<Self, Error> {
        let (setups, bundled) = (setups(), Self::bundled());
        // Asking a compiler for its version takes a tenth of a second, and here there is no choice to make.
        if let (None, [], Some(bundled)) = (named, &setups[..], &bundled) {
            return Ok(bundled.clone());
        }
        match (Compiler::find(named), &setups[..]) {
            (Ok(compiler), _) => {
                let setup = setups.iter().find(|setup| setup.ends_with(compiler.key()));
                setup.map(|setup| Self::in_prefix(setup)).or(bundled).ok_or_else(|| {
                    let problem = format!("this release has no plugin for {}", compiler.banner);
                    Error::fixable(problem, format!("Run: {}", compiler.setup_command()))
                })
            }
            (Err(error), _) if named.is_some() => Err(error),
            (Err(_), [only]) if bundled.is_none() => Ok(Self::in_prefix(only)),
            (Err(error), _) => bundled.ok_or(error),
        }
    }

    /// The ROCTx library, which suits every compiler.
    pub fn any_roctx_library() -> Result<PathBuf, Error> {
        let beside_program = env::current_exe().ok().map(|program| program.with_file_name(ROCTX_LIBRARY));
        let installed = Self::bundled().into_iter().chain(setups().into_iter().map(|setup| Self::in_prefix(&setup)));
        let mut candidates = beside_program.into_iter().chain(installed.map(|found| found.roctx_library()));
        let missing = || Error::fixable(format!("{ROCTX_LIBRARY} is not installed"), "Run: sqtt-markers setup");
        candidates.find(|library| library.is_file()).ok_or_else(missing)
    }

    /// `libsqttpass.so`.
    pub fn plugin(&self) -> PathBuf {
        self.libraries.join(PLUGIN)
    }

    /// `libsqttroctx.so`.
    pub fn roctx_library(&self) -> PathBuf {
        self.libraries.join(ROCTX_LIBRARY)
    }
}
