//! The property test of map mode. For made-up kernels: the code is the plain build's, no store is in a scope that it
//! was not written in, and little is unattributed. `FIRST_SEED` and `SEEDS` choose other kernels.

use sqtt_tests::{Build, MAIN_TARGETS, llvm_tool, output};

use crate::generator::Program;
use crate::support::{stored_rows, with_short_names};

#[derive(Debug, Default)]
struct Counts {
    executed: usize,
    unattributed: usize,
    stores: usize,
    /// Those in all of their scopes. The others were merged, or lie in a function with several calls.
    exact_stores: usize,
}

fn check_file(programs: &[Program], target: &str, flags: &[&str], counts: &mut Counts) {
    let source: String = programs.iter().map(|program| &*program.source).collect();
    let build = Build::bare(&with_short_names(&source)).target(target).flags(flags);
    let object = build.clone().mapped().code_object();
    assert!(build.code_object().section(".text") == object.section(".text"), "{target} {flags:?}:\n{source}");
    output(llvm_tool("llvm-dwarfdump").arg("--verify").arg(object.path()));
    let map = sqtt_trace::program::CodeObject::open(object.path()).unwrap().scope_map().unwrap();
    for program in programs {
        let run = program.launch(14).run(&object);
        let path_at = |address| map.place(address, &|kernel| kernel == program.kernel).and_then(|place| place.path);
        for wave in &run.waves {
            counts.executed += wave.path.len();
            counts.unattributed += wave.path.iter().filter(|&&address| path_at(address).is_none()).count();
            for (row, step) in stored_rows(&run, wave) {
                let written = &program.stores[row].scopes;
                let found = Vec::from_iter(path_at(wave.path[step]).into_iter().flatten().map(|label| &label.name));
                let mut rest = written.iter();
                let is_within = found.iter().all(|name| rest.any(|own| own == *name));
                assert!(
                    is_within,
                    "{target} {flags:?}: row {row} is of {written:?}, not {found:?}\n{}",
                    program.source
                );
                counts.stores += 1;
                counts.exact_stores += usize::from(found.len() == written.len());
            }
        }
    }
}

fn check(first_seed: u64, flags: &[&str]) {
    let (programs, mut counts) = (Program::series(first_seed, 16), Counts::default());
    for target in MAIN_TARGETS {
        programs.chunks(Program::A_FILE).for_each(|programs| check_file(programs, target, flags, &mut counts));
    }
    println!("{flags:?}: {counts:?}");
    assert!(20 * counts.unattributed < counts.executed && 4 * counts.exact_stores > 3 * counts.stores, "{counts:?}");
}

#[test]
fn without_debug_information() {
    check(600, &[]);
}

#[test]
fn with_line_tables() {
    check(700, &["-gline-tables-only"]);
}

#[test]
fn with_full_debug_information_and_little_optimisation() {
    check(800, &["-g", "-O1"]);
}
