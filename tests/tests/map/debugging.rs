//! The user's own debug information says what it said.

use std::collections::BTreeSet;

use sqtt_tests::{CodeObject, llvm_tool, output, paths, tool};

use crate::support::*;

/// The variables and parameters that have a place somewhere.
fn variables(object: &CodeObject) -> Vec<String> {
    let statistics: serde_json::Value =
        serde_json::from_str(&output(llvm_tool("llvm-dwarfdump").arg("--statistics").arg(object.path()))).unwrap();
    ["#source variables", "#source variables with location"]
        .map(|key| statistics[key].as_u64().unwrap().to_string())
        .into()
}

/// The plain build and the map build with full debug information.
fn builds(name: &str, target: &str, level: &str) -> [CodeObject; 2] {
    let build = workload(name).target(target).flags(&["-g", level]);
    [build.code_object(), mapped(build).code_object()]
}

#[test]
fn every_instruction_keeps_its_line_and_every_variable_its_place() {
    for (name, target, level) in
        [("gemm_tiled", "gfx942", "-O3"), ("sparse_product", "gfx1100", "-O3"), ("matmul_scopes", "gfx942", "-O0")]
    {
        let [plain, object] = builds(name, target, level);
        let pairs = Vec::from_iter(lines(&plain).into_iter().zip(lines(&object)).filter(|pair| !pair.0[0].is_empty()));
        let changed = Vec::from_iter(pairs.iter().filter(|(before, after)| before != after));
        assert!(pairs.len() > 100 && changed.is_empty(), "{name}: {changed:?}");
        assert_eq!(variables(&plain), variables(&object), "{name}");
    }
}

/// Where gdb puts a breakpoint on each line: the line that was asked for, the one it found, and the offset.
fn breakpoints(object: &CodeObject, name: &str) -> BTreeSet<(usize, String, u64)> {
    let mut gdb = tool("gdb");
    gdb.args(["-batch", "-nx"]).arg(object.path());
    for line in 1..=std::fs::read_to_string(paths::kernel(&format!("{name}.hip"))).unwrap().lines().count() {
        gdb.args(["-ex", &format!("break {name}.hip:{line}")]);
    }
    let table = output(gdb.args(["-ex", "info breakpoints"]));
    let row = regex::Regex::new(r"(?m)^(\d+)\S* .* 0x([0-9a-f]+) in .*:(\d+)$").unwrap();
    let offset = |address| u64::from_str_radix(address, 16).unwrap() - object.instructions()[0].address;
    row.captures_iter(&table)
        .map(|found| found.extract().1)
        .map(|[asked, address, line]| (asked.parse().unwrap(), line.to_owned(), offset(address)))
        .collect()
}

#[test]
#[ignore = "needs gdb"]
fn gdb_stops_where_it_did_and_on_no_other_line() {
    for (name, level) in [("matmul_scopes", "-O3"), ("matmul_scopes", "-O0"), ("softmax_rows", "-O3")] {
        let [before, after] = builds(name, "gfx942", level).map(|object| breakpoints(&object, name));
        assert!(before.len() > 40 && before.is_subset(&after), "{name} {level}: {:?}", before.difference(&after));
        let [before, after] = [before, after].map(|all| BTreeSet::from_iter(all.into_iter().map(|it| (it.0, it.1))));
        assert_eq!(before, after, "{name} {level}");
    }
}
