//! The user's own debug information says what it said.

use sqtt_tests::{CodeObject, llvm_tool, output};

use crate::support::*;

/// For each instruction, its innermost line and, if it has one, the line in its kernel.
fn lines(object: &CodeObject) -> Vec<[String; 2]> {
    let code = object.instructions().iter().filter(|it| !it.text.starts_with("s_nop") && it.text != "s_code_end");
    let addresses = code.map(|instruction| format!("{:#x}", instruction.address));
    let mut symbolizer = llvm_tool("llvm-symbolizer");
    let frames = output(symbolizer.args(["--functions=none", "--obj"]).arg(object.path()).args(addresses));
    let line = |frame: Option<&str>| frame.unwrap().rsplit_once(':').unwrap().0.to_owned();
    let ends = frames.trim().split("\n\n").map(|frames| [line(frames.lines().next()), line(frames.lines().last())]);
    ends.map(|[inner, outer]| if inner.ends_with(":0") { Default::default() } else { [inner, outer] }).collect()
}

/// The variables and parameters that have a place somewhere.
fn variables(object: &CodeObject) -> Vec<String> {
    let statistics: serde_json::Value =
        serde_json::from_str(&output(llvm_tool("llvm-dwarfdump").arg("--statistics").arg(object.path()))).unwrap();
    ["#source variables", "#source variables with location"]
        .map(|key| statistics[key].as_u64().unwrap().to_string())
        .into()
}

#[test]
fn every_instruction_keeps_its_line_and_every_variable_its_place() {
    for name in ["gemm_tiled", "matmul_scopes"] {
        let build = workload(name).flag("-g");
        let (plain, object) = (build.code_object(), mapped(build).code_object());
        assert_eq!(lines(&plain), lines(&object), "{name}");
        assert_eq!(variables(&plain), variables(&object), "{name}");
    }
}
