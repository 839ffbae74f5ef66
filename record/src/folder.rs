//! The folder of one capture.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use sqtt_launch_log::{LogError, Process, Replay, journal, json};
use sqtt_trace::{file, host};

use crate::Error;

const DEFAULT_NAME: &str = "sqtt-capture";
/// It holds the command. Creating it is what claims the folder, so two runs cannot both get it.
const COMMAND_FILE: &str = "sqtt-command.txt";

/// A folder that holds no earlier capture.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
}

impl Folder {
    /// Checks the named folder, or picks the first unused `sqtt-capture-N`. Nothing is created yet.
    pub fn choose(named: Option<&Path>) -> Result<Self, Error> {
        let Some(path) = named else {
            let mut names =
                [DEFAULT_NAME.into()].into_iter().chain((2..).map(|number| format!("{DEFAULT_NAME}-{number}")));
            return Ok(Self {
                path: names.find(|name| fs::symlink_metadata(name).is_err()).unwrap_or_default().into(),
            });
        };
        let folder = Self { path: path.to_owned() };
        if path.exists() {
            let is_of_capture = |file: &PathBuf| {
                file.ends_with(COMMAND_FILE)
                    || file.ends_with("filenames.json")
                    || file.extension().is_some_and(|it| it == "att")
            };
            let files = file::files_under(path).map_err(|error| Error::Refused(error.to_string()))?;
            if files.iter().any(is_of_capture) || !host::Files::find(&[path.to_owned()]).is_empty() {
                return Err(folder.taken());
            }
        }
        Ok(folder)
    }

    fn taken(&self) -> Error {
        Error::Refused(format!("{} already holds a capture: name another folder, or remove it", self.path.display()))
    }

    /// Its path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Creates the folder, and notes in it the command that will fill it.
    pub fn claim(&self, command: &str) -> Result<(), Error> {
        fs::create_dir_all(&self.path).map_err(Error::in_file(&self.path))?;
        match File::create_new(self.path.join(COMMAND_FILE)).and_then(|mut file| writeln!(file, "{command}")) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(self.taken()),
            written => written.map_err(Error::in_file(&self.path)),
        }
    }

    /// Gives up the claim if nothing was captured, so that the same command can be tried again.
    pub fn release_if_empty(&self) {
        if fs::read_dir(&self.path).is_ok_and(|entries| entries.count() == 1) {
            let _ = fs::remove_file(self.path.join(COMMAND_FILE));
        }
    }

    /// Writes an empty log for the program's process, if no process has logged anything.
    pub fn ensure_log(&self, process: &Process) -> Result<(), Error> {
        if !host::Files::find(std::slice::from_ref(&self.path)).is_empty() {
            return Ok(());
        }
        let path = self.path.join(format!("host-{}.json", process.pid));
        store(&path, |out| json::write_empty(process, out)).map_err(Error::in_file(&path))
    }

    /// Replaces each journal by its JSON. It waits for processes that still log, after telling `waiting` their journal.
    pub fn finish_logs(&self, waiting: impl Fn(&Path)) -> Result<(), Error> {
        loop {
            let entries = fs::read_dir(&self.path).map_err(Error::in_file(&self.path))?.flatten();
            let is_journal = |path: &PathBuf| {
                let is_ours = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"host-"));
                is_ours && path.extension().is_some_and(|extension| extension == journal::EXTENSION)
            };
            let journals = Vec::from_iter(entries.map(|entry| entry.path()).filter(is_journal));
            if journals.is_empty() {
                return Ok(());
            }
            // One bad journal must not keep the others from being converted.
            let convert = |path: &PathBuf| convert(path, &waiting).map_err(Error::in_file(path));
            Vec::from_iter(journals.iter().map(convert)).into_iter().collect::<Result<(), _>>()?;
        }
    }
}

fn convert(path: &Path, waiting: impl Fn(&Path)) -> io::Result<()> {
    let file = File::open(path)?;
    if let Err(TryLockError::WouldBlock) = file.try_lock_shared() {
        waiting(path);
        file.lock_shared()?;
    }
    let replay = Replay::open(path).map_err(io::Error::other)?;
    store(&path.with_extension("json"), |out| json::write(&replay, out))?;
    fs::remove_file(path)
}

fn store(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> Result<(), LogError>) -> io::Result<()> {
    file::replace(path, 0o666, |file| {
        let mut out = BufWriter::with_capacity(1 << 18, file);
        write(&mut out).map_err(io::Error::other)?;
        out.flush()
    })
}
