//! Finds the parts of captures among the paths that a user gives.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::{Error, SYNTHETIC_FILE};
use crate::file::{Bytes, files_under, without_bom};

/// The files of one process have one folder and one prefix.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Run {
    pub folder: PathBuf,
    pub prefix: String,
}

/// What rocprofv3 traced in one go: one dispatch or several in a row, with a file for each shader engine.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Batch {
    pub run: Run,
    pub agent: Option<u64>,
    pub dispatch: Option<u64>,
}

impl Batch {
    pub fn run_name(&self) -> String {
        self.run.folder.join(&self.run.prefix).display().to_string().trim_end_matches('/').to_owned()
    }
}

/// Something that holds waves.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    /// A `.att` file, and AMD's decoding of the same dispatch if that is there.
    Raw { engine: Option<u64>, path: PathBuf, decoded: Option<PathBuf> },
    /// A `ui_output` folder whose raw files are not there.
    Decoded { folder: PathBuf },
}

impl Source {
    /// The bytes that reading it takes, for progress.
    pub fn size(&self) -> u64 {
        let size = |path: &Path| fs::metadata(path).map_or(0, |metadata| metadata.len());
        match self {
            Self::Raw { path, .. } => size(path),
            Self::Decoded { folder } => files_under(folder).unwrap_or_default().iter().map(|file| size(file)).sum(),
        }
    }
}

/// Everything that was found, in an order that depends on the names alone.
#[derive(Debug, Default)]
pub(super) struct Inputs {
    pub batches: Vec<Batch>,
    /// Each with its index in `batches`.
    pub sources: Vec<(u32, Source)>,
    /// The `.out` files of each run, by code object ID.
    pub code_objects: BTreeMap<Run, BTreeMap<u64, PathBuf>>,
    /// The files that were named outright and are no part of a capture by their name.
    pub other_files: Vec<PathBuf>,
    pub is_synthetic: bool,
}

pub(super) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Whether a file is JSON or CSV, and no raw trace. A pipe can be read only once, so it is taken for JSON.
fn is_text(path: &Path) -> bool {
    let starts_as_json = || Bytes::map(path).is_ok_and(|bytes| without_bom(&bytes).starts_with(b"{"));
    let is_by_name = has_extension(path, "json") || has_extension(path, "csv");
    is_by_name || !has_extension(path, "att") && (!path.is_file() || starts_as_json())
}

/// Splits `PREFIX_rest` at the last underscore, because a prefix can hold more.
fn split_prefix(name: &str) -> (&str, &str) {
    name.rsplit_once('_').unwrap_or(("", name))
}

/// The prefix, agent, shader engine and dispatch in `PREFIX_<agent>_shader_engine_<se>_<dispatch>`.
fn parse_trace_name(stem: &str) -> Option<(&str, u64, u64, u64)> {
    let (head, tail) = stem.rsplit_once("_shader_engine_")?;
    let ((prefix, agent), (engine, dispatch)) = (split_prefix(head), tail.split_once('_')?);
    Some((prefix, agent.parse().ok()?, engine.parse().ok()?, dispatch.parse().ok()?))
}

/// The run and ID of `PREFIX_<gfx name>_code_object_id_<id>.out`.
pub(super) fn parse_code_object_name(path: &Path) -> Option<(Run, u64)> {
    let name = name_of(path);
    let (head, id) = name.strip_suffix(".out")?.rsplit_once("_code_object_id_")?;
    Some((Run { folder: folder_of(path).to_owned(), prefix: split_prefix(head).0.to_owned() }, id.parse().ok()?))
}

/// The agent and dispatch of `ui_output_agent_<agent>_dispatch_<dispatch>`.
pub(super) fn parse_decoded_name(folder: &Path) -> Option<(u64, u64)> {
    let name = name_of(&fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned()));
    let (agent, dispatch) = name.rsplit_once("_agent_")?.1.split_once("_dispatch_")?;
    Some((agent.parse().ok()?, dispatch.parse().ok()?))
}

#[derive(Default)]
struct Search {
    inputs: Inputs,
    traces: Vec<PathBuf>,
    decoded: BTreeSet<PathBuf>,
    seen: HashSet<PathBuf>,
    listed_folders: HashSet<PathBuf>,
}

impl Search {
    /// A path can be given twice, or lie in a folder that was given too. A link under another name is another file.
    fn is_new(&mut self, path: &Path) -> bool {
        let folder = fs::canonicalize(Path::new(".").join(folder_of(path)));
        self.seen.insert(folder.map_or_else(|_| path.to_owned(), |folder| folder.join(name_of(path))))
    }

    fn add_companion(&mut self, file: &Path) {
        self.inputs.is_synthetic |= file.ends_with(SYNTHETIC_FILE);
        if let Some((run, id)) = parse_code_object_name(file) {
            self.inputs.code_objects.entry(run).or_default().insert(id, file.to_owned());
        }
    }

    fn add_found(&mut self, file: PathBuf) {
        // macOS leaves a `._` file beside each one in an archive.
        if name_of(&file).starts_with("._") {
        } else if has_extension(&file, "att") && self.is_new(&file) {
            self.traces.push(file);
        } else if file.ends_with("filenames.json") && self.is_new(&file) {
            self.decoded.insert(folder_of(&file).to_owned());
        } else {
            self.add_companion(&file);
        }
    }

    fn add_named_file(&mut self, file: &Path) {
        if is_text(file) && !file.ends_with("filenames.json") {
            return self.inputs.other_files.push(file.to_owned());
        }
        if file.ends_with("filenames.json") {
            self.add_found(file.to_owned());
        } else if self.is_new(file) {
            self.traces.push(file.to_owned());
        }
        let folder = folder_of(file);
        if self.listed_folders.insert(folder.to_owned()) {
            let entries = fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
            entries.for_each(|entry| self.add_companion(&folder.join(entry.file_name())));
        }
    }

    fn place_trace(&self, path: &Path) -> (Batch, Option<u64>) {
        let (folder, stem) = (folder_of(path).to_owned(), path.file_stem().unwrap_or_default().to_string_lossy());
        match parse_trace_name(&stem) {
            Some((prefix, agent, engine, dispatch)) => {
                let run = Run { folder, prefix: prefix.to_owned() };
                (Batch { run, agent: Some(agent), dispatch: Some(dispatch) }, Some(engine))
            }
            None => (Batch { run: Run { folder, prefix: stem.into_owned() }, agent: None, dispatch: None }, None),
        }
    }

    fn finish(mut self, dispatches: &[u64]) -> Inputs {
        let mut twins = BTreeMap::<_, Vec<_>>::new();
        self.decoded.iter().for_each(|folder| twins.entry(parse_decoded_name(folder)).or_default().push(folder));
        let (mut found, mut covered) = (Vec::new(), HashSet::new());
        for path in &self.traces {
            let (batch, engine) = self.place_trace(path);
            let same_dispatch = batch.agent.zip(batch.dispatch).and_then(|key| twins.get(&Some(key)));
            // The raw files lie beside the decoded folder, or below that.
            let above = same_dispatch.into_iter().flatten().filter(|folder| path.starts_with(folder_of(folder)));
            let decoded = above.max_by_key(|folder| folder.components().count()).map(|&folder| folder.clone());
            covered.extend(decoded.clone());
            found.push((batch, Source::Raw { engine, path: path.clone(), decoded }));
        }
        for folder in self.decoded.iter().filter(|folder| !covered.contains(*folder)) {
            let (agent, dispatch) = parse_decoded_name(folder).unzip();
            let run = Run { folder: if agent.is_some() { folder_of(folder) } else { folder }.into(), ..Run::default() };
            found.push((Batch { run, agent, dispatch }, Source::Decoded { folder: folder.clone() }));
        }
        found.retain(|(batch, _)| dispatches.is_empty() || batch.dispatch.is_some_and(|id| dispatches.contains(&id)));
        found.sort();
        for (batch, source) in found {
            if self.inputs.batches.last() != Some(&batch) {
                self.inputs.batches.push(batch);
            }
            self.inputs.sources.push((self.inputs.batches.len() as u32 - 1, source));
        }
        self.inputs
    }
}

impl Inputs {
    /// Searches folders recursively. With `dispatches`, it keeps only the traces of those dispatch IDs.
    pub fn find(paths: &[PathBuf], dispatches: &[u64]) -> Result<Self, Error> {
        let mut search = Search::default();
        for path in paths {
            let unreadable = |error| Error::Unreadable { path: path.clone(), error };
            if fs::metadata(path).map_err(unreadable)?.is_dir() {
                files_under(path).map_err(unreadable)?.into_iter().for_each(|file| search.add_found(file));
            } else {
                search.add_named_file(path);
            }
        }
        Ok(search.finish(dispatches))
    }

    /// The run whose code objects a batch used. A renamed file takes those of its folder, if all are of one run.
    pub fn code_run<'a>(&'a self, batch: &'a Batch) -> &'a Run {
        let mut beside = self.code_objects.keys().filter(|run| run.folder == batch.run.folder);
        match batch.agent.is_none().then(|| (beside.next(), beside.next())) {
            Some((Some(only), None)) => only,
            _ => &batch.run,
        }
    }
}
