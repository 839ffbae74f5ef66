//! Keeps `SQTT_IDS_FILE` up to date while many compiler processes write to it.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sqtt_format::{IdDocument, IdTable};

use super::stable_hash;
use crate::error::{Error, Result};
use crate::llvm::Module;

/// Where an entry came from, which tells a stale one from one for another target of the same build.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Build {
    /// The source file's full path.
    source: String,
    /// A hash of its content.
    content: String,
    /// The `-o` of the compiler's command.
    output: String,
    /// clang's hash of that command, the same for each of its targets.
    command: String,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    table: IdTable,
    #[serde(default)]
    build: Build,
}

/// The `-o` that the user gave. With several jobs the compiler's driver is the parent process.
fn output_argument() -> Option<String> {
    let is_job = std::env::args_os().nth(1).is_some_and(|first| first == "-cc1");
    let driver = if is_job { std::os::unix::process::parent_id() } else { std::process::id() };
    let command = fs::read(format!("/proc/{driver}/cmdline")).ok()?;
    let output = command.split(|&byte| byte == 0).skip_while(|argument| argument != b"-o").nth(1)?;
    Some(String::from_utf8_lossy(output).into_owned())
}

impl Build {
    fn of(module: &Module) -> Self {
        let named = module.source_file();
        let command =
            module.globals().into_iter().find_map(|global| Some(global.name().strip_prefix("__hip_cuid_")?.to_owned()));
        // Only a regular file can be read a second time.
        let content = Some(&named).filter(|path| Path::new(path).is_file()).and_then(|path| fs::read(path).ok());
        Self {
            content: content.map(|bytes| format!("{:016x}", stable_hash(&bytes))).unwrap_or_default(),
            source: fs::canonicalize(&named).map_or(named, |path| path.to_string_lossy().into_owned()),
            output: output_argument().unwrap_or_default(),
            command: command.unwrap_or_default(),
        }
    }

    fn replaces(&self, table: Option<&IdTable>, old: &Entry) -> bool {
        let same_table =
            table.is_some_and(|table| table.target != old.table.target && table.options == old.table.options);
        let rebuilt_otherwise = self.output == old.build.output && self.command != old.build.command;
        self.source == old.build.source && (!same_table || self.content != old.build.content || rebuilt_otherwise)
    }
}

/// Replaces this source file's entries by `table`; a file without device code has none.
pub(crate) fn update(path: &Path, module: &Module, table: Option<&IdTable>) -> Result<()> {
    rewrite(path, Build::of(module), table)
        .map_err(|cause| Error::new(format!("SQTT_IDS_FILE={}: {cause}", path.display())))
}

fn rewrite(path: &Path, build: Build, table: Option<&IdTable>) -> std::result::Result<(), Box<dyn std::error::Error>> {
    // Writing through a link keeps the link.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    if path.exists() && !path.is_file() {
        return Err("it is not a regular file".into());
    }
    // The file itself is replaced whole, so the lock is on its folder.
    let folder = File::open(path.parent().unwrap_or(&path))?;
    folder.lock()?;

    let mut entries = read(&path)?;
    entries.retain(|old| !build.replaces(table, old));
    entries.extend(table.map(|table| Entry { table: table.clone(), build }));
    entries.sort_by(|a, b| (&a.build.source, &a.table.target).cmp(&(&b.build.source, &b.table.target)));
    let mut text = serde_json::to_vec_pretty(&IdDocument::new(entries))?;
    text.push(b'\n');

    let draft = path.with_added_extension(format!("{}.draft", std::process::id()));
    let written =
        File::create(&draft).and_then(|mut file| file.write_all(&text)).and_then(|()| fs::rename(&draft, &path));
    Ok(written.inspect_err(|_| drop(fs::remove_file(&draft)))?)
}

fn read(path: &Path) -> std::result::Result<Vec<Entry>, Box<dyn std::error::Error>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        other => other?,
    };
    if bytes.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    let document = IdDocument::parse_entries(&bytes)
        .map_err(|cause| format!("the file is left as it is, because it is {cause}"))?;
    Ok(document.code_objects)
}
