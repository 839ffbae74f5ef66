//! The user's own debug information says what it said.

use sqtt_tests::{CodeObject, llvm_tool, output};

use crate::support::*;

/// For each instruction, its innermost line and the line in its kernel.
fn lines(object: &CodeObject) -> Vec<[String; 2]> {
    let code = object.instructions().iter().filter(|it| !it.text.starts_with("s_nop") && it.text != "s_code_end");
    let addresses = code.map(|instruction| format!("{:#x}", instruction.address));
    let mut symbolizer = llvm_tool("llvm-symbolizer");
    let frames = output(symbolizer.args(["--functions=none", "--obj"]).arg(object.path()).args(addresses));
    let line = |frame: Option<&str>| frame.unwrap().rsplit_once(':').unwrap().0.to_owned();
    frames.trim().split("\n\n").map(|frames| [line(frames.lines().next()), line(frames.lines().last())]).collect()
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
    for (name, level) in [("gemm_tiled", "-O3"), ("matmul_scopes", "-O3")] {
        let build = workload(name).flags(&["-g", level]);
        let (plain, object) = (build.code_object(), mapped(build).code_object());
        assert_eq!(lines(&plain), lines(&object), "{name}");
        assert_eq!(variables(&plain), variables(&object), "{name}");
    }
}
