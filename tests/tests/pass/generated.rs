//! The property test. For made-up kernels: results equal the plain build's, traced waves send sound streams, idle
//! waves send nothing, each store runs inside exactly the scopes it was written in, and a marker fires only if a
//! lane passes it. `FIRST_SEED=1000 SEEDS=500` tries other kernels, and `STATEMENTS=5` short ones.

use sqtt_format::IdTable;
use sqtt_tests::interpreter::{Run, WaveRun};
use sqtt_tests::{Build, Change, CodeObject, MAIN_TARGETS, Stream};

use crate::generator::Program;
use crate::support::{checked_table, distinct, stored_rows, with_short_names};

fn is_generated(name: &&str) -> bool {
    name.starts_with("s_")
}

fn check_wave(program: &Program, run: &Run, wave: &WaveRun, table: &IdTable) -> Result<(), String> {
    let (stream, rows) = (Stream::try_read(wave, table)?, stored_rows(run, wave));
    for &(row, step) in &rows {
        let (open, written) = (stream.scopes_at(step), &program.stores[row].scopes);
        if open.first() != Some(&&*program.kernel) || open.iter().copied().filter(is_generated).ne(written) {
            return Err(format!("row {row} belongs in {written:?} and was stored in {open:?}\n{stream}"));
        }
    }
    let stores = rows.iter().map(|&(row, _)| &program.stores[row]);
    let passed = distinct(stores.flat_map(|store| store.scopes.iter().chain(&store.point)).map(String::as_str));
    let events = stream.events.iter().filter(|event| event.change != Change::Exit);
    let fired = distinct(events.map(|event| &*event.marker.name).filter(is_generated));
    if fired == passed { Ok(()) } else { Err(format!("lanes passed {passed:?}, and the wave sent {fired:?}")) }
}

fn check_program(program: &Program, plain: &CodeObject, marked: &CodeObject, table: &IdTable) -> Result<(), String> {
    for n in [3, 14] {
        let launch = program.launch(n);
        let (expected, traced, idle) =
            (launch.try_run(plain)?, launch.try_run(marked)?, launch.idle().try_run(marked)?);
        if traced.buffers != expected.buffers || idle.buffers != expected.buffers {
            return Err(format!("n = {n}: the results differ from the plain build's"));
        }
        if idle.waves.iter().any(|wave| !wave.sent.is_empty()) {
            return Err(format!("n = {n}: an idle wave sends"));
        }
        let checked = traced.waves.iter().try_for_each(|wave| check_wave(program, &traced, wave, table));
        checked.map_err(|error| format!("n = {n}: {error}"))?;
    }
    Ok(())
}

/// Each failing program's source, with what went wrong.
fn failures(programs: &[Program], configure: &impl Fn(Build) -> Build) -> Vec<String> {
    let source: String = programs.iter().map(|program| &*program.source).collect();
    let build = configure(Build::bare(&with_short_names(&source)).flag("-ffp-contract=off"));
    match (build.clone().marked().try_code_object(), programs) {
        (Err(error), [program]) => vec![format!("{}{error}", program.source)],
        (Err(error), _) => {
            let alone: Vec<_> = programs.chunks(1).flat_map(|program| failures(program, configure)).collect();
            if alone.is_empty() { vec![source + &error] } else { alone }
        }
        (Ok(marked), _) => {
            let (plain, table) = (build.code_object(), checked_table(&marked));
            let check = |program: &Program| {
                let error = check_program(program, &plain, &marked, &table).err()?;
                Some(format!("{}{}: {error}", program.source, table.target))
            };
            programs.iter().filter_map(check).collect()
        }
    }
}

fn check(first_seed: u64, seeds: u64, flags: &[&str], options: &str) {
    let programs = Program::series(first_seed, seeds);
    let mut found = vec![];
    for target in MAIN_TARGETS {
        let configure = |build: Build| build.target(target).flags(flags).options(options);
        found.extend(programs.chunks(Program::A_FILE).flat_map(|programs| failures(programs, &configure)));
    }
    if let Some(shortest) = found.iter().min_by_key(|failure| failure.len()) {
        panic!("{} of {} fail with {flags:?} {options}. The shortest:\n{shortest}", found.len(), 3 * programs.len());
    }
}

#[test]
fn under_default_settings() {
    check(0, 32, &[], "");
}

#[test]
fn with_a_copy_for_idle_waves() {
    check(100, 16, &[], "SQTT_LOWERING=copy");
}

#[test]
fn with_guards() {
    check(200, 16, &[], "SQTT_LOWERING=guard");
}

#[test]
fn without_optimisation() {
    check(300, 8, &["-O0"], "");
}

#[test]
fn in_waves_of_64_lanes_with_little_optimisation() {
    check(400, 8, &["-O1", "-mwavefrontsize64"], "");
}

#[test]
fn with_function_and_memory_markers() {
    check(500, 8, &["-gline-tables-only"], "SQTT_INSTRUMENT_FUNCTIONS=10 SQTT_INSTRUMENT_MEMORY=2:5");
}
