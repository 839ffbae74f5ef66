//! The command that makes a capture.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs, io};

use sqtt_launch_log::Settings;

use crate::{Error, Method, Plan, child};

/// The executable file that a shell would run for this name.
pub fn find_program(name: &Path) -> Result<PathBuf, Error> {
    let executable = |path: PathBuf| match fs::metadata(&path)? {
        found if found.is_file() && found.permissions().mode() & 0o111 != 0 => Ok(path),
        _ => Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is not an executable file")),
    };
    let on_path = || {
        let mut folders = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default())).into_iter();
        let hint = if name.is_file() { format!("; did you mean ./{}?", name.display()) } else { String::new() };
        let missing = || io::Error::new(io::ErrorKind::NotFound, format!("it is not on PATH{hint}"));
        folders.find_map(|folder| executable(folder.join(name)).ok()).ok_or_else(missing)
    };
    let found =
        if name.as_os_str().as_encoded_bytes().contains(&b'/') { executable(name.to_owned()) } else { on_path() };
    found.map_err(|error| Error::Start { program: name.to_owned(), error })
}

/// A command line with its environment.
#[derive(Clone, Debug)]
pub struct Invocation {
    /// The variables to set, or with `None` to unset.
    pub environment: Vec<(&'static str, Option<OsString>)>,
    /// The program and its arguments.
    pub words: Vec<OsString>,
}

impl Invocation {
    /// rocprofv3's options beside those of a [`Plan`].
    pub const OPTIONS: [&str; 2] = ["--output-directory", "--preload"];

    /// Runs `command` with `library` preloaded. `profiler` is rocprofv3 and the user's own arguments for it.
    pub fn new(
        plan: &Plan,
        profiler: &[OsString],
        library: &Path,
        folder: &Path,
        command: &[OsString],
    ) -> Result<Self, Error> {
        // The program may change folder before it starts another.
        let folder = std::path::absolute(folder).map_err(Error::in_file(folder))?;
        let settings = Settings { folder: Some(folder.clone()), ..plan.settings.clone() };
        let mut invocation = Self { environment: settings.to_env().into(), words: Vec::new() };
        let library = invocation.preloadable(library)?;
        if plan.method == Method::HostOnly {
            invocation.prepend("LD_PRELOAD", library);
        } else {
            if folder.as_os_str().as_encoded_bytes().contains(&b'%') {
                let why = "rocprofv3 takes % in a path for the start of a placeholder: choose another folder";
                return Err(Error::Refused(format!("{}: {why}", folder.display())));
            }
            // With one name for all, the processes of a program would overwrite each other's files.
            invocation.environment.push(("ROCPROF_OUTPUT_FILE_NAME", None));
            invocation.words.extend(profiler.iter().cloned());
            for (flag, value) in &plan.flags {
                match value {
                    Some(value) if value.starts_with('-') => invocation.words.push(format!("{flag}={value}").into()),
                    _ => invocation.words.extend([*flag].into_iter().chain(value.as_deref()).map(OsString::from)),
                }
            }
            let [output, preload] = Self::OPTIONS.map(OsString::from);
            invocation.words.extend([output, folder.into(), preload, library, "--".into()]);
        }
        invocation.words.extend(command.iter().cloned());
        Ok(invocation)
    }

    /// The loader splits `LD_PRELOAD` at spaces and colons, and `LD_LIBRARY_PATH` at colons only.
    fn preloadable(&mut self, library: &Path) -> Result<OsString, Error> {
        let has = |byte| library.as_os_str().as_encoded_bytes().contains(&byte);
        match library.parent().zip(library.file_name()) {
            _ if has(b':') => {
                Err(Error::Refused(format!("{}: a path with a colon cannot be preloaded", library.display())))
            }
            Some((folder, name)) if has(b' ') => {
                self.prepend("LD_LIBRARY_PATH", folder.into());
                Ok(name.into())
            }
            _ => Ok(library.into()),
        }
    }

    fn prepend(&mut self, name: &'static str, mut value: OsString) {
        if let Some(rest) = env::var_os(name).filter(|rest| !rest.is_empty()) {
            value.extend([":".into(), rest]);
        }
        self.environment.push((name, Some(value)));
    }

    /// Runs the command to its end, passing on the signals that are sent to this process. Gives its process ID too.
    pub fn run(&self) -> Result<(u32, ExitStatus), Error> {
        let mut command = Command::new(&self.words[0]);
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        child::run(command.args(&self.words[1..]))
            .map_err(|error| Error::Start { program: self.words[0].clone().into(), error })
    }
}
