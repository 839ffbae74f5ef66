//! What the tests of map mode share.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use sqtt_tests::interpreter::Run;
pub use sqtt_tests::json::{json, list};
use sqtt_tests::{Build, CodeObject, Launch, llvm_tool, output, paths, tool};

pub const UNATTRIBUTED: &str = "(unattributed)";

pub fn workload(name: &str) -> Build {
    Build::file(paths::kernel(&format!("{name}.hip")))
}

pub fn mapped(build: Build) -> Build {
    build.mapped()
}

pub fn cli(command: &str, path: &Path) -> Command {
    let mut cli = tool(paths::cli());
    cli.arg(command).arg(path);
    cli
}

/// A row's kernel and path, as `kernel/outer/inner`.
pub fn name_of(row: &Value) -> String {
    Vec::from_iter([&row["kernel"]].into_iter().chain(list(&row["path"])).map(|name| name.as_str().unwrap())).join("/")
}

/// The figure `key` of each row of a report that has one above 0, the kernels' own rows included.
pub fn figures(report: &Value, key: &str) -> BTreeMap<String, u64> {
    let roots = list(&report["kernels"]).iter().map(|it| (it["name"].as_str().unwrap().to_owned(), &it["root"]));
    let rows = roots.chain(list(&report["scopes"]).iter().map(|row| (name_of(row), row)));
    rows.map(|(name, row)| (name, row[key].as_u64().unwrap())).filter(|row| row.1 > 0).collect()
}

#[track_caller]
pub fn row<'a>(report: &'a Value, name: &str) -> &'a Value {
    list(&report["scopes"]).iter().find(|row| name_of(row) == name).unwrap_or_else(|| panic!("no {name} in {report}"))
}

/// What `scopes` says of each instruction.
pub struct Map(pub BTreeMap<u64, String>);

impl Map {
    pub fn of(object: &CodeObject) -> Self {
        let (layout, mut names) = (json(&mut cli("scopes", object.path())), BTreeMap::new());
        for (key, last) in [("ranges", String::new()), ("unattributed", format!("/{UNATTRIBUTED}"))] {
            for range in list(&layout[key]) {
                for address in (range["start"].as_u64().unwrap()..range["end"].as_u64().unwrap()).step_by(4) {
                    assert_eq!(names.insert(address, name_of(range) + &last), None, "ranges overlap");
                }
            }
        }
        Self(names)
    }

    /// The distinct places of the instructions whose text has `part`.
    pub fn places_of(&self, object: &CodeObject, part: &str) -> Vec<&str> {
        let found = object.instructions().iter().filter(|instruction| instruction.text.contains(part));
        Vec::from_iter(std::collections::BTreeSet::from_iter(found.map(|instruction| &*self.0[&instruction.address])))
    }

    pub fn count(&self, addresses: impl IntoIterator<Item = u64>) -> BTreeMap<String, u64> {
        let mut counts = BTreeMap::new();
        addresses.into_iter().for_each(|address| *counts.entry(self.0[&address].clone()).or_default() += 1);
        counts
    }
}

/// For each instruction, its innermost line and the line in its kernel. Both are empty if it has none.
pub fn lines(object: &CodeObject) -> Vec<[String; 2]> {
    let addresses = object.instructions().iter().map(|instruction| format!("{:#x}", instruction.address));
    let mut symbolizer = llvm_tool("llvm-symbolizer");
    let frames = output(symbolizer.args(["--functions=none", "--obj"]).arg(object.path()).args(addresses));
    let line = |frame: Option<&str>| frame.unwrap().rsplit_once(':').unwrap().0.to_owned();
    let ends = frames.trim().split("\n\n").map(|frames| [line(frames.lines().next()), line(frames.lines().last())]);
    ends.map(|[inner, outer]| if inner.ends_with(":0") { Default::default() } else { [inner, outer] }).collect()
}

pub fn executed(run: &Run) -> Vec<u64> {
    run.addresses().collect()
}

/// The two matrix products for gfx942, and the instructions that a launch of each executes.
pub struct Products {
    pub object: CodeObject,
    pub map: Map,
    pub naive: Vec<u64>,
    pub tiled: Vec<u64>,
}

pub fn product_launch(kernel: &str) -> Launch {
    Launch::new(kernel, "--grid 2 --block 16,16 buf:f32:16384 buf:f32:16384:rand buf:f32:16384:rand i32:128")
}

pub static PRODUCTS: LazyLock<Products> = LazyLock::new(|| {
    let object = mapped(workload("matmul_scopes")).flag("-gline-tables-only").code_object();
    let [naive, tiled] = ["matmul_naive", "matmul_tiled"].map(|kernel| product_launch(kernel).run(&object));
    let sums = |run: &Run| Vec::from_iter(run.buffers[0].words.iter().map(|&word| f32::from_bits(word)));
    assert!(
        sums(&naive)[0] > 1.0 && sums(&naive).iter().zip(sums(&tiled)).all(|(one, other)| (one - other).abs() < 1e-3)
    );
    Products { map: Map::of(&object), naive: executed(&naive), tiled: executed(&tiled), object }
});

/// Another build of the products, with the same kernels.
pub static OTHER_BUILD: LazyLock<CodeObject> =
    LazyLock::new(|| mapped(workload("matmul_scopes")).flags(&["-gline-tables-only", "-O1"]).code_object());
