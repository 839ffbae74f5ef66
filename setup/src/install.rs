//! Writes an installation: into a prefix, or under the XDG folders for one compiler.

use std::path::{Path, PathBuf};
use std::{env, fs};

use sqtt_trace::file;

use crate::installation::{self, PLUGIN, RELEASE_FILE, ROCTX_LIBRARY};
use crate::{Compiler, Error, Installation, sources};

/// The CMake package, from the data folder (`share`).
const CMAKE_FOLDER: &str = "cmake/sqtt-markers";

/// A manual page or a completion script: its path from the data folder, and its content.
pub type DataFile = (String, Vec<u8>);

/// A file is replaced in one step, so a compiler that is running keeps the plugin it has loaded.
pub(crate) fn write(path: &Path, mode: u32, content: &[u8]) -> Result<(), Error> {
    // An unchanged file keeps its time, so that builds which depend on it stay up to date.
    if fs::read(path).is_ok_and(|present| present == content) {
        return Ok(());
    }
    (path.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| file::replace(path, mode, |mut file| std::io::Write::write_all(&mut file, content)))
        .map_err(Error::at(path))
}

fn copy_program(from: &Path, to: &Path) -> Result<(), Error> {
    write(to, 0o755, &fs::read(from).map_err(Error::at(from))?)
}

fn write_embedded(folder: &str, destination: &Path) -> Result<(), Error> {
    sources::under(folder).try_for_each(|(name, content)| write(&destination.join(name), 0o644, content))
}

fn write_libraries(built: &Path, prefix: &Path) -> Result<Installation, Error> {
    let installation = Installation::in_prefix(prefix);
    for library in [PLUGIN, ROCTX_LIBRARY] {
        copy_program(&built.join(library), &installation.libraries.join(library))?;
    }
    write_embedded(sources::MARKER_HEADERS, &installation.headers)?;
    write_embedded(sources::ROCTX_HEADERS, &installation.roctx_headers)?;
    Ok(installation)
}

fn write_data(data: &Path, files: &[DataFile]) -> Result<(), Error> {
    write_embedded("cmake", &data.join(CMAKE_FOLDER))?;
    files.iter().try_for_each(|(name, content)| write(&data.join(name), 0o644, content))
}

/// Copies this program and the libraries that came with it into a prefix, with the headers and the data files.
pub fn into_prefix(prefix: &Path, files: &[DataFile]) -> Result<(), Error> {
    let missing = || Error::fixable(format!("there is no {PLUGIN} beside this program"), "Run: make build");
    write_libraries(&Installation::bundled().ok_or_else(missing)?.libraries, prefix)?;
    write_data(&prefix.join("share"), files)?;
    for (name, content) in sources::FILES.iter().filter(|(name, _)| *name == "LICENSE") {
        write(&prefix.join("share/doc/sqtt-markers").join(name), 0o644, content)?;
    }
    let program = env::current_exe().map_err(Error::at("this program".as_ref()))?;
    copy_program(&program, &prefix.join("bin/sqtt-markers"))
}

/// Installs the libraries in `built` as those for `compiler`. Also returns the folder of the CMake package.
pub fn for_compiler(compiler: &Compiler, built: &Path, files: &[DataFile]) -> Result<(Installation, PathBuf), Error> {
    let (data, prefix) = (installation::data_home()?, installation::setups_folder()?.join(compiler.key()));
    let installation = write_libraries(built, &prefix)?;
    write_data(&data, files)?;
    // Written last: without it, a folder that was left half done is not used.
    write(&prefix.join(RELEASE_FILE), 0o644, sources::RELEASE.as_bytes())?;
    Ok((installation, data.join(CMAKE_FOLDER)))
}
