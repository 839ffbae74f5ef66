//! Small kernels of one shape, and the checks that every marked build must pass.

use sqtt_format::{IdTable, Kind, Marker, funcmap};
use sqtt_tests::interpreter::{Direction, Run, Space, WaveRun};
use sqtt_tests::{Build, CodeObject, Instruction, Launch, MAIN_TARGETS, Stream};

/// The threads of [`launch`], and so the length of a row of `out`.
pub const THREADS: u64 = 64;

const SHORT_NAMES: &str = "#define enter(...) sqtt_marker_enter(__VA_ARGS__)
#define leave(...) sqtt_marker_exit(__VA_ARGS__)
#define point(...) sqtt_marker_point(__VA_ARGS__)
#define data(...) sqtt_marker_data(__VA_ARGS__)
#define t threadIdx.x
#define row(number) out[(number) * 64 + t]
#line 1
";

/// Source text in which `enter`, `leave`, `point` and `data` are markers, `t` is the thread, and `row(N)` is the
/// thread's place in row N of `out`.
pub fn with_short_names(source: &str) -> String {
    format!("{SHORT_NAMES}{source}")
}

/// The kernel `k(out, in, n)` after some functions. Line 1 is the first of `functions`.
pub fn program(functions: &str, body: &str) -> Build {
    Build::bare(&with_short_names(&format!("{functions} KERNEL k(int* out, const int* in, int n) {{ {body} }}")))
}

pub fn kernel(body: &str) -> Build {
    program("", body)
}

/// One workgroup for [`program`]: `in[i]` is `i`, and `n` is 3.
pub fn launch() -> Launch {
    Launch::new("k", "--block 64 buf:i32:1024 buf:i32:256:iota i32:3")
}

/// A marked build, and its run on a traced CU.
pub struct Traced {
    /// Which build this is, for messages.
    pub label: String,
    pub object: CodeObject,
    pub table: IdTable,
    pub run: Run,
}

impl Traced {
    /// Checks that AMD's reader takes the funcmap and that every wave's stream is sound.
    #[track_caller]
    pub fn new(object: CodeObject, launch: &Launch) -> Self {
        let table = checked_table(&object);
        let label = format!("{} {:?}", table.target, table.options.get("SQTT_LOWERING"));
        let run = launch.run(&object);
        run.waves.iter().for_each(|wave| drop(Stream::read(wave, &table)));
        Self { label, object, table, run }
    }

    /// Also checks that traced and idle waves compute what `plain` does, and that idle ones send nothing.
    #[track_caller]
    pub fn beside(plain: &Run, object: CodeObject, launch: &Launch) -> Self {
        let traced = Self::new(object, launch);
        assert!(traced.run.buffers == plain.buffers, "{}: a traced wave computes something else", traced.label);
        let idle = launch.idle().run(&traced.object);
        assert!(idle.buffers == plain.buffers, "{}: an idle wave computes something else", traced.label);
        let all_are_traced = traced.table.options["SQTT_SCOPE_CU"] == "-1";
        assert!(
            all_are_traced || idle.waves.iter().all(|wave| wave.sent.is_empty()),
            "{}: an idle wave sends",
            traced.label
        );
        traced
    }

    pub fn wave(&self) -> &WaveRun {
        &self.run.waves[0]
    }

    pub fn stream(&self) -> Stream<'_> {
        Stream::read(self.wave(), &self.table)
    }

    /// The first wave's events, as in `k{ load{ } checkpoint level=4 }`.
    pub fn story(&self) -> String {
        self.stream().to_string()
    }

    pub fn instruction(&self, step: usize) -> &Instruction {
        let instructions = self.object.instructions();
        &instructions[instructions.partition_point(|instruction| instruction.address < self.wave().path[step])]
    }

    /// The steps at which the first wave executed an instruction whose text has one of `parts`.
    pub fn steps_with(&self, parts: &[&str]) -> Vec<usize> {
        (0..self.wave().path.len())
            .filter(|&step| parts.iter().any(|part| self.instruction(step).text.contains(part)))
            .collect()
    }

    /// The distinct scope paths, joined by `/`, in which the first wave executed such instructions.
    pub fn scopes_with(&self, parts: &[&str]) -> Vec<String> {
        let stream = self.stream();
        distinct(self.steps_with(parts).into_iter().map(|step| stream.scopes_at(step).join("/")))
    }

    /// Each row of `out` that the first wave wrote, with the scopes that were open, as in `2:k/outer/inner`.
    pub fn stores(&self) -> Vec<String> {
        let stream = self.stream();
        let describe = |(row, step)| format!("{row}:{}", stream.scopes_at(step).join("/"));
        distinct(stored_rows(&self.run, self.wave()).into_iter().map(describe))
    }
}

pub fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// Each row of the first buffer that a wave wrote, and at which step.
pub fn stored_rows(run: &Run, wave: &WaveRun) -> Vec<(usize, usize)> {
    let stores =
        wave.accesses.iter().filter(|access| (access.space, access.direction) == (Space::Global, Direction::Store));
    let row = |address: u64| ((address - run.buffers[0].address) / 4 / THREADS) as usize;
    distinct(stores.flat_map(|store| store.lanes.iter().map(|&(_, address)| (row(address), store.step))))
}

/// The embedded table, after checking that the funcmap gives AMD's reader the same IDs without a warning.
#[track_caller]
pub fn checked_table(object: &CodeObject) -> IdTable {
    let (table, (read, warnings)) = (object.table(), funcmap::parse(object.funcmap().as_bytes()));
    assert_eq!(warnings, [""; 0], "{}", object.funcmap());
    let ids = |table: &IdTable| distinct(table.markers.iter().map(|marker| (marker.id, marker.payload_words)));
    assert_eq!(ids(&read), ids(&table), "{}", object.funcmap());
    table
}

/// `build` with markers, for one target of each family and under both lowerings.
#[track_caller]
pub fn everywhere_with(build: &Build, launch: &Launch) -> Vec<Traced> {
    let mut all = vec![];
    for target in MAIN_TARGETS {
        let build = build.clone().target(target);
        let plain = launch.run(&build.code_object());
        for lowering in ["copy", "guard"] {
            all.push(Traced::beside(
                &plain,
                build.clone().marked().env("SQTT_LOWERING", lowering).code_object(),
                launch,
            ));
        }
    }
    all
}

#[track_caller]
pub fn everywhere(build: &Build) -> Vec<Traced> {
    everywhere_with(build, &launch())
}

/// `build` with markers, for its own target.
#[track_caller]
pub fn traced(build: &Build) -> Traced {
    Traced::new(build.clone().marked().code_object(), &launch())
}

#[track_caller]
pub fn assert_story(build: &Build, expected: &str) {
    for traced in everywhere(build) {
        assert_eq!(traced.story(), expected, "{}", traced.label);
    }
}

#[track_caller]
pub fn assert_stores(build: &Build, expected: &[&str]) {
    for traced in everywhere(build) {
        assert_eq!(traced.stores(), expected, "{}: {}", traced.label, traced.story());
    }
}

/// The compile with markers and line tables fails cleanly, and its `error:` lines have all of `parts`.
#[track_caller]
pub fn assert_refused(build: &Build, parts: &[&str]) {
    let message = build.clone().marked().flag("-gline-tables-only").error();
    // The compiler also quotes the source, which has most of the parts by itself.
    let errors: String = message.lines().filter(|line| line.contains("error:")).collect();
    assert!(parts.iter().all(|part| errors.contains(part)), "one of {parts:?} is missing from:\n{message}");
}

/// The names of the rows of one kind, sorted.
pub fn names(table: &IdTable, kind: Kind) -> Vec<&str> {
    let mut names: Vec<_> =
        table.markers.iter().filter(|marker| marker.kind == kind).map(|marker| &*marker.name).collect();
    names.sort_unstable();
    names
}

#[track_caller]
pub fn row<'table>(table: &'table IdTable, name: &str) -> &'table Marker {
    table.markers.iter().find(|marker| marker.name == name).unwrap_or_else(|| panic!("no row {name:?} in {table:?}"))
}
