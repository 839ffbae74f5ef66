//! Figures for single instructions, summed by scope: AMD's results of a thread trace, and PC samples.
//!
//! Each reader gives [`Sheet`]s. [`matching`] finds the scope map of their code, and [`sums`] builds the trees.

mod columns;
mod encoding;
mod files;
mod listing;
mod matching;
mod places;
mod results;
mod sample_csv;
mod samples;
mod sheet;
mod sums;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::inputs::Inputs;
use super::{Error, Options, no_such_kernel};
use crate::profile::{Basis, Problem, ProblemKind, Profile};
use files::{File, Found, Kind};
use matching::Matcher;
use sheet::Sheet;
use sums::Sums;

/// Said beside a report of waves without scopes, if the capture also has figures for instructions.
const BY_LINE_ADVICE: &str = "The capture also has figures for each instruction: `--basis instructions` sums them by \
    source line, or by scope with the --program of a map-mode build.";

/// What the paths offer beside waves.
pub(super) enum Outcome {
    /// The profile, which takes the place of one of waves.
    Profile(Box<Profile>),
    /// Nothing that should, and perhaps a note for a report of waves.
    Nothing(Option<&'static str>),
}

fn read_file(file: &File) -> Result<Vec<Sheet>, Problem> {
    let sheets = match file.kind {
        Kind::Results => results::read(&file.path),
        Kind::Listing => listing::read_json(&file.path),
        Kind::Stats => listing::read_csv(&file.path).map(|sheet| vec![sheet]),
        Kind::SampleCsv => sample_csv::read(&file.path).map(|sheet| vec![sheet]),
    };
    let name = file.path.display().to_string();
    let problem = |error: String| {
        let message = error.strip_prefix(&format!("{name}: ")).unwrap_or(&error).to_owned();
        Problem { file: name.clone(), kind: ProblemKind::Unreadable, count: 1, message }
    };
    Ok(sheets.map_err(problem)?.into_iter().filter(|sheet| !sheet.rows.is_empty()).collect())
}

/// Reads the files, but for those that repeat the figures of a better one.
fn read_files(files: &[File], problems: &mut Vec<Problem>) -> Vec<Sheet> {
    let mut sheets = Vec::<Sheet>::new();
    for of_one_kind in files.chunk_by(|one, next| one.kind == next.kind) {
        let is_new = |file: &&File| !sheets.iter().any(|sheet| file.repeats(&sheet.file, sheet.basis));
        let wanted = Vec::from_iter(of_one_kind.iter().filter(is_new));
        for read in wanted.into_par_iter().map(read_file).collect::<Vec<_>>() {
            read.map_or_else(|problem| problems.push(problem), |read| sheets.extend(read));
        }
    }
    sheets
}

pub(super) fn read(paths: &[PathBuf], options: &Options) -> Result<Outcome, Error> {
    let Found { mut files, has_waves, has_other_file } = Found::in_paths(paths);
    let refuse = |path: &Path, why: &str| Err(Error::Unsuitable(format!("{}: {why}", path.display())));
    if options.basis == Some(Basis::Markers) || has_other_file && files.is_empty() {
        return Ok(Outcome::Nothing(None));
    }
    let mut matcher = Matcher::new(options);
    let is_named = |file: &File| file.is_named && file.kind != Kind::Results;
    if has_waves && options.basis.is_none() && !files.iter().any(is_named) {
        files.retain(|file| matches!(file.kind, Kind::Listing | Kind::Stats));
        if !files.first().is_some_and(|file| matcher.is_map_mode(&file.path)) {
            return Ok(Outcome::Nothing((!files.is_empty()).then_some(BY_LINE_ADVICE)));
        }
    }
    let mut problems = Vec::new();
    let mut sheets = read_files(&files, &mut problems);
    let basis = options.basis.or(sheets.first().map(|sheet| sheet.basis));
    let has_both = options.basis.is_none() && sheets.iter().any(|sheet| Some(sheet.basis) != basis);
    sheets.retain(|sheet| Some(sheet.basis) == basis);
    let Some(basis) = basis.filter(|_| !sheets.is_empty()) else {
        return match (files.iter().find(|file| is_named(file)), options.basis, paths.first()) {
            _ if !problems.is_empty() => Err(Error::AllBad(problems)),
            (_, Some(basis), Some(path)) => refuse(path, &format!("it holds no {}", basis.name())),
            (Some(file), ..) => refuse(&file.path, "no instruction in it was hit or sampled"),
            _ => Ok(Outcome::Nothing(None)),
        };
    };
    if has_other_file {
        return refuse(&paths[0], &format!("{} cannot be added to a saved report or a raw trace", basis.name()));
    }
    if !options.dispatches.is_empty() {
        sheets.iter_mut().for_each(|sheet| sheet.keep_dispatches(options.dispatches));
        if sheets.iter().all(|sheet| sheet.parts.is_empty()) {
            return refuse(&paths[0], "nothing in it has one of the dispatch IDs that were asked for");
        }
    }

    let mut sums = Sums::new(basis);
    for sheet in &sheets {
        sums.add(sheet, &matcher.code_of(sheet)?);
    }
    let mut profile = sums.into_profile(matcher.finish()?);
    profile.problems = problems;
    profile.synthetic = Inputs::find(paths, &[])?.is_synthetic;
    let other = "The capture has both PC samples and a thread trace's figures: --basis chooses which to report.";
    profile.notes.extend(has_both.then(|| other.to_owned()));
    if !profile.kernels.iter().any(|kernel| options.selects(&kernel.name)) {
        return Err(no_such_kernel(profile.kernels.iter().map(|kernel| &kernel.name)));
    }
    profile.kernels.retain(|kernel| options.selects(&kernel.name));
    Ok(Outcome::Profile(Box::new(profile)))
}
