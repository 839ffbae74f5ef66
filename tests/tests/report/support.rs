//! Captures written word by word, and the command's answers about them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use sqtt_format::Word;
pub use sqtt_tests::json::list;
use sqtt_tests::synthetic::SyntheticCapture;
use sqtt_tests::{Build, CodeObject, paths};
use sqtt_trace::att::{Location, ShaderData, Writer};
use tempfile::TempDir;

pub const OUTER: u32 = Word::Enter(1).encode();
pub const INNER: u32 = Word::Enter(2).encode();
pub const POINT: u32 = Word::Point(3).encode();
pub const DATA: u32 = Word::Point(4).encode();
pub const EXIT: u32 = Word::Exit.encode();
const FUNCMAP: &str =
    "K:k@/src/k.hip:7\nK:other\nU:1:outer\nU:2:inner\nP:3:tick\nP:4:level\nR:4:extra_payload_count=1\n";

/// The kernels `k` and `other` with a table as AMD's plugin writes it, or with none.
pub fn object_with(target: &str, funcmap: Option<&str>) -> CodeObject {
    let table = funcmap.map(|text| {
        let bytes = Vec::from_iter(text.bytes().map(|byte| format!("{byte},"))).concat();
        format!("__attribute__((used, section(\".sqtt_funcmap\"))) __device__ unsigned char rows[] = {{{bytes} 0}};")
    });
    Build::bare(&format!("KERNEL k() {{}} KERNEL other() {{}} {}", table.unwrap_or_default()))
        .target(target)
        .code_object()
}

/// The code object that the constants above belong to.
pub static OBJECT: LazyLock<CodeObject> = LazyLock::new(|| object_with("gfx1100", Some(FUNCMAP)));

/// A slot that the default masks admit, and that is not traced in detail.
pub fn slot(slot: u8) -> Location {
    Location { cu: 0, simd: 1, slot }
}

pub fn words(writer: &mut Writer, location: Location, words: &[(u64, u32)]) {
    for &(time, value) in words {
        writer.shader_data(ShaderData { time, location, value, short: false });
    }
}

pub fn wave(writer: &mut Writer, location: Location, (start, end): (u64, u64), sent: &[(u64, u32)]) {
    writer.wave_start(start, location);
    words(writer, location, sent);
    writer.wave_end(end, location);
}

/// A wave of 1,000 cycles, with 800 in `outer` and `inner` of those in `inner`.
pub fn nested_wave(writer: &mut Writer, location: Location, inner: u64) {
    wave(writer, location, (100, 1100), &[(200, OUTER), (300, INNER), (300 + inner, EXIT), (1000, EXIT)]);
}

/// A folder with one trace of `k`, and the trace's file.
pub fn capture_of(object: &CodeObject, write: impl FnOnce(&mut Writer)) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let capture = SyntheticCapture::new(folder.path(), "10", object);
    let mut writer = capture.writer("k");
    write(&mut writer);
    let trace = capture.save(0, 1, writer);
    (folder, trace)
}

pub fn capture(write: impl FnOnce(&mut Writer)) -> TempDir {
    capture_of(&OBJECT, write).0
}

/// What one run of the command did.
pub struct Answer {
    pub status: i32,
    pub out: String,
    pub err: String,
}

/// Runs the command with paths and then blank-separated flags.
pub fn run(verb: &str, inputs: &[&Path], flags: &str) -> Answer {
    let done = Command::new(paths::cli()).arg(verb).args(inputs).args(flags.split_whitespace()).output().unwrap();
    let [out, err] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!err.contains("panicked"), "{err}");
    Answer { status: done.status.code().expect("no signal ended it"), out, err }
}

impl Answer {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {}", self.err))
    }

    #[track_caller]
    pub fn assert_refused(&self, cause: &str) {
        assert!(self.status == 2 && self.out.is_empty() && self.err.contains(cause), "{}: {}", self.status, self.err);
    }
}

/// The JSON report of one path.
#[track_caller]
pub fn report(path: impl AsRef<Path>, flags: &str) -> Value {
    run("report", &[path.as_ref()], &format!("--format json {flags}")).json()
}

pub fn path_of(row: &Value) -> String {
    let names = [&row["kernel"]].into_iter().chain(list(&row["path"]));
    Vec::from_iter(names.map(|name| name.as_str().unwrap())).join("/")
}

/// A line for each scope: its path, count, total and self cycles.
pub fn tree(report: &Value) -> Vec<String> {
    let line =
        |row: &Value| format!("{} {} {} {}", path_of(row), row["count"], row["total_cycles"], row["self_cycles"]);
    list(&report["scopes"]).iter().map(line).collect()
}

#[track_caller]
pub fn scope<'a>(report: &'a Value, path: &str) -> &'a Value {
    list(&report["scopes"]).iter().find(|row| path_of(row) == path).unwrap_or_else(|| panic!("no {path} in {report}"))
}

/// The count of each kind of problem, as `kind=count` in alphabetical order.
#[track_caller]
pub fn problems(report: &Value) -> String {
    let mut counts = BTreeMap::<_, u64>::new();
    for problem in list(&report["problems"]) {
        *counts.entry(problem["kind"].as_str().unwrap()).or_default() += problem["count"].as_u64().unwrap();
    }
    assert_eq!(report["complete"], counts.is_empty());
    Vec::from_iter(counts.iter().map(|(kind, count)| format!("{kind}={count}"))).join(" ")
}

/// Names that mean something to a terminal, a spreadsheet, a flame graph tool or a browser.
pub const AWKWARD_NAMES: [&str; 4] =
    ["</script><!--<img src=x onerror=window.ran=1>", "=a \"b\", c;d", "line\nbreak\u{1b}[2J", "größe 42"];

/// One wave with a scope of 100 cycles for each of [`AWKWARD_NAMES`], and the flags that name them.
pub fn awkward_capture() -> (TempDir, String) {
    use sqtt_format::{IdDocument, IdTable, Kind, Marker};
    let mut markers = vec![Marker::for_symbol(None, Kind::Kernel, "k")];
    markers.extend((1..).zip(AWKWARD_NAMES).map(|(id, name)| Marker::named(id, Kind::Scope, name)));
    let sent =
        (1..=4).flat_map(|id| [(200 * u64::from(id), Word::Enter(id).encode()), (200 * u64::from(id) + 100, EXIT)]);
    let folder = capture(|writer| wave(writer, slot(0), (100, 1100), &Vec::from_iter(sent)));
    remove_code_objects(folder.path());
    let ids = folder.path().join("ids.json");
    let table = IdTable { target: "gfx1100".into(), markers, ..IdTable::default() };
    std::fs::write(&ids, serde_json::to_vec(&IdDocument::new(vec![table])).unwrap()).unwrap();
    (folder, format!("--program {}", ids.display()))
}

pub fn remove_code_objects(folder: &Path) {
    let files = sqtt_trace::file::files_under(folder).unwrap();
    files.iter().filter(|file| file.extension().unwrap() == "out").for_each(|it| std::fs::remove_file(it).unwrap());
}
