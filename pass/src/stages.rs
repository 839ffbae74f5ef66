//! The order of the pass's work. Each stage runs once on a module, however often the plugin is loaded.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sqtt_format::options::{IdScheme, Mode};
use sqtt_format::{IdTable, Options};

use crate::error::{Error, Result};
use crate::ids::{Ids, Numbering};
use crate::llvm::{Module, Stage};
use crate::target::Target;
use crate::{auto, balance, copy, lower, map, packing, placeholder, settings, source, table};

/// The module's own record of the stage that is due, and of what that stage needs.
const NOTE: &str = "sqtt.markers";
const FINISHED: &str = "finished";

#[derive(Serialize, Deserialize)]
struct Progress {
    due: u32,
    table: IdTable,
    ids_file: Option<PathBuf>,
}

/// What every part of the pass needs to know.
pub(crate) struct Job<'a> {
    pub(crate) module: &'a Module,
    pub(crate) options: Options,
    pub(crate) target: Target,
}

impl Job<'_> {
    fn id_scheme(&self) -> IdScheme {
        self.options.ids.unwrap_or(if settings::is_part_of_program() { IdScheme::Hash } else { IdScheme::Short })
    }
}

/// Returns whether the module may have changed.
pub(crate) fn run(module: &Module, stage: Stage) -> Result<bool> {
    if !module.is_for_amd_gpu() {
        return Ok(false);
    }
    let mut progress = match module.note(NOTE).map(|note| serde_json::from_str::<Progress>(&note)) {
        Some(Ok(progress)) if progress.due == stage as u32 => progress,
        None if stage == Stage::BeforeOptimising => {
            let given = settings::take(module);
            Progress {
                due: 0,
                table: IdTable { options: given.settings, ..IdTable::default() },
                ids_file: given.ids_file,
            }
        }
        _ => return Ok(false),
    };
    let options = Options::from_settings(&progress.table.options).map_err(Error::new)?;
    let Some(target) = Target::of(module)? else {
        module.set_note(NOTE, FINISHED);
        return progress.ids_file.map_or(Ok(()), |path| table::ids_file::update(&path, module, None)).map(|()| true);
    };
    let job = Job { module, options, target };
    let only_maps = job.options.mode == Mode::Map;
    // In map mode the optimiser must not even lose its analyses, which could change what it does.
    let changes_code = !only_maps || stage == Stage::BeforeOptimising;
    match stage {
        Stage::BeforeOptimising => before_optimising(&job, &mut progress.table)?,
        Stage::AfterInlining if only_maps => {}
        Stage::AfterInlining => {
            copy::make_idle_copies(&job);
            packing::cut_blocks(module);
        }
        Stage::AfterOptimising => {
            if only_maps {
                map::share_fused_products(module);
                progress.table.markers.sort_by_key(|marker| marker.id);
                table::embed::embed(module, &progress.table, job.id_scheme(), false);
            } else {
                after_optimising(&job, &mut progress.table)?;
            }
            map::embed_calls(module);
            module.set_note(NOTE, FINISHED);
            return progress
                .ids_file
                .map_or(Ok(()), |path| table::ids_file::update(&path, module, Some(&progress.table)))
                .map(|()| changes_code);
        }
    }
    progress.due += 1;
    module.set_note(NOTE, &serde_json::to_string(&progress).map_err(Error::new)?);
    Ok(changes_code)
}

/// After an error: makes every later stage leave the module alone.
pub(crate) fn abandon(module: &Module) {
    module.set_note(NOTE, FINISHED);
    source::sentinel::Sentinels::declare(module).discard(module);
}

/// Checks the markers and gives them IDs while the functions are still those of the source.
fn before_optimising(job: &Job, table: &mut IdTable) -> Result<()> {
    table.target = job.target.name.clone();
    table.sources = vec![job.module.source_file()];
    table.options = job.options.in_force().clone();
    table.clock = job.options.clock.filter(|_| job.target.family.clock.is_some());

    let read = |module: &Module, table: &IdTable| {
        let source = source::read(module, &job.options)?;
        let ids = Ids::assign(module, &source, &job.options, &mut Numbering::new(job.id_scheme(), table))?;
        Ok((source, ids))
    };
    if job.options.mode == Mode::Map {
        table.markers = map::instead_of_markers(job.module, |module| read(module, table))?.markers;
        return Ok(());
    }
    let (source, ids) = read(job.module, table)?;
    map::beside_markers(job.module, &source);
    source::place::placeholders(job.module, source, &ids);
    table.markers = ids.markers;
    Ok(())
}

/// Adds the markers that depend on the final code, balances them for a wave, and makes them instructions.
fn after_optimising(job: &Job, table: &mut IdTable) -> Result<()> {
    packing::mend_blocks(job.module);
    auto::insert(job, &mut Numbering::new(job.id_scheme(), table), table)?;
    table.markers.sort_by_key(|marker| marker.id);
    if let Some(marker) = table.markers.iter().find(|marker| marker.payload_words > 0 && table.clock.is_some()) {
        return Err(Error::new(format!(
            "SQTT_SHADER_CLOCK_BITS cannot be used with payloads, which have no room for the clock, and {:?} has one: \
             unset the option, or remove data markers, run-time numbers and address traces",
            marker.name
        )));
    }
    let marked: Vec<_> =
        job.module.definitions().into_iter().filter(|&function| placeholder::has_placeholders(function)).collect();
    for &function in &marked {
        balance::for_waves(job.module, function, job.target.wave_size(function))?;
    }
    copy::lower_kernels(job);
    lower::remaining_functions(job);
    table::embed::embed(job.module, table, job.id_scheme(), !marked.is_empty());
    Ok(())
}
