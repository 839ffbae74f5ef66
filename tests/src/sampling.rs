//! Writes PC samples of the interpreter's waves as rocprofv3 does.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::json;

use crate::CodeObject;

/// The code object's ID in the capture.
pub const CODE_OBJECT_ID: u64 = 2;
const LOAD_BASE: u64 = 0x7F00_0000_0000;
const ARBITERS: [&str; 10] =
    ["valu", "matrix", "lds", "lds_direct", "scalar", "vmem_tex", "flat", "exp", "misc", "brmsg"];

/// One sample: its dispatch, and its ELF address unless the code is unknown.
pub type Sample = (u64, Option<u64>);

/// A `results.json` of one code object.
pub struct SampledRun<'a> {
    /// The code that ran.
    pub object: &'a CodeObject,
    /// Whether samples tell what the wave did: it stalls at each wait and barrier, and issues anything else.
    pub stochastic: bool,
    /// Where the code object was loaded from.
    pub uri: String,
}

impl<'a> SampledRun<'a> {
    /// Host-trap samples of code that was loaded from memory.
    pub fn new(object: &'a CodeObject) -> Self {
        Self { object, stochastic: false, uri: "memory://7#offset=0x1000&size=4096".to_owned() }
    }

    /// The keys that only stochastic samples have.
    fn state(&self, text: &str) -> String {
        let reason =
            [("s_wait", "WAITCNT"), ("s_barrier", "BARRIER_WAIT")].into_iter().find(|it| text.starts_with(it.0));
        let mut state = format!(
            r#","wave_issued":{},"inst_type":"ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_OTHER","wave_cnt":4,"snapshot":{{"stall_reason":"ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_{}","dual_issue_valu":0"#,
            u8::from(reason.is_none()),
            reason.map_or("OTHER_WAIT", |reason| reason.1)
        );
        for (kind, unit) in ["issue", "stall"].iter().flat_map(|kind| ARBITERS.map(|unit| (kind, unit))) {
            write!(state, r#","arb_state_{kind}_{unit}":0"#).expect("a string grows");
        }
        if self.stochastic { state + "}" } else { String::new() }
    }

    /// Writes the file, without holding the samples.
    pub fn write(&self, path: &Path, samples: impl IntoIterator<Item = Sample>) {
        let instructions = self.object.instructions();
        let kernels = sqtt_trace::program::CodeObject::open(self.object.path()).expect("a code object");
        let symbols = (1..).zip(kernels.kernels().expect("it has kernels")).map(|(id, kernel)| {
            json!({"kernel_id": id, "code_object_id": CODE_OBJECT_ID, "kernel_name": format!("{}.kd", kernel.symbol),
                "kernel_address": {"handle": LOAD_BASE + kernel.address}})
        });
        let head = json!({
            "metadata": {"pid": 7},
            "agents": [{"id": {"handle": 5}, "name": kernels.target(), "type": 2}],
            "code_objects": [{"code_object_id": CODE_OBJECT_ID, "agent_id": {"handle": 5}, "uri": self.uri,
                "load_base": LOAD_BASE, "load_delta": LOAD_BASE}],
            "kernel_symbols": Vec::from_iter(symbols),
            "strings": {"pc_sample_instructions": Vec::from_iter(instructions.iter().map(|it| &it.text)),
                "pc_sample_comments": vec![""; instructions.len()]},
        });
        let known = BTreeMap::from_iter(
            instructions.iter().zip(0..).map(|(it, index)| (it.address, (index, self.state(&it.text)))),
        );
        let (unknown, head) = ((-1, self.state("")), head.to_string());
        let list = if self.stochastic { "pc_sample_stochastic" } else { "pc_sample_host_trap" };
        let write = || {
            let mut out = BufWriter::with_capacity(1 << 20, File::create(path)?);
            write!(out, r#"{{"rocprofiler-sdk-tool":[{},"buffer_records":{{"{list}":["#, &head[..head.len() - 1])?;
            for (number, (dispatch, address)) in (0u64..).zip(samples) {
                let ((index, state), id) = address.map_or((&unknown, 0), |address| (&known[&address], CODE_OBJECT_ID));
                write!(
                    out,
                    r#"{}{{"record":{{"hw_id":{{"chiplet":0,"wave_id":{},"simd_id":2,"pipe_id":0,"cu_or_wgp_id":1,"shader_array_id":0,"shader_engine_id":2,"workgroup_id":0,"vm_id":3,"queue_id":2,"microengine_id":1}},"pc":{{"code_object_id":{id},"code_object_offset":{}}},"exec_mask":18446744073709551615,"timestamp":{},"dispatch_id":{dispatch},"corr_id":{{"internal":{dispatch},"external":0}},"wrkgrp_id":{{"x":{},"y":0,"z":0}},"wave_in_grp":1{state}}},"inst_index":{index}}}"#,
                    if number > 0 { "," } else { "" },
                    number % 8,
                    address.unwrap_or(0),
                    390_705_261_841_337 + 1000 * number,
                    number % 512,
                )?;
            }
            out.write_all(b"]}}]}").and_then(|()| out.flush())
        };
        write().expect("room for the samples");
    }
}
