//! The kernel and marker traces in rocprofv3's `results.json`.

use std::path::Path;

use foldhash::HashMap;
use serde::{Deserialize, Deserializer};
use sqtt_launch_log::Geometry;

use super::profiler::{Dispatch, Marker, MarkerKind, Run};
use crate::capture::json::lossy;
use crate::file::{Bytes, without_bom};

/// rocprofv3 often writes an empty list as `null`.
fn or_empty<'de, Json: Deserializer<'de>, T: Deserialize<'de> + Default>(json: Json) -> Result<T, Json::Error> {
    Option::deserialize(json).map(Option::unwrap_or_default)
}

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "rocprofiler-sdk-tool", deserialize_with = "or_empty")]
    processes: Vec<Process>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Process {
    metadata: Metadata,
    #[serde(deserialize_with = "or_empty")]
    kernel_symbols: Vec<Symbol>,
    strings: Strings,
    buffer_records: Records,
}

#[derive(Default, Deserialize)]
struct Metadata {
    pid: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Symbol {
    kernel_id: u64,
    #[serde(deserialize_with = "lossy")]
    kernel_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Strings {
    #[serde(deserialize_with = "or_empty")]
    buffer_records: Vec<Domain>,
    #[serde(deserialize_with = "or_empty")]
    marker_api: Vec<Message>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Domain {
    kind: String,
    #[serde(deserialize_with = "or_empty")]
    operations: Vec<String>,
}

#[derive(Deserialize)]
struct Message {
    key: u64,
    #[serde(deserialize_with = "lossy")]
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Records {
    #[serde(deserialize_with = "or_empty")]
    kernel_dispatch: Vec<DispatchRecord>,
    #[serde(deserialize_with = "or_empty")]
    marker_api: Vec<MarkerRecord>,
}

#[derive(Deserialize)]
struct Correlation {
    internal: u64,
}

#[derive(Default, Deserialize)]
struct Handle {
    handle: u64,
}

#[derive(Deserialize)]
struct Size {
    x: u32,
    y: u32,
    z: u32,
}

#[derive(Deserialize)]
struct DispatchRecord {
    thread_id: u32,
    correlation_id: Correlation,
    start_timestamp: u64,
    end_timestamp: u64,
    dispatch_info: DispatchInfo,
}

#[derive(Deserialize)]
struct DispatchInfo {
    dispatch_id: u64,
    kernel_id: u64,
    #[serde(default)]
    agent_id: Handle,
    #[serde(default)]
    queue_id: Handle,
    workgroup_size: Option<Size>,
    grid_size: Option<Size>,
}

#[derive(Deserialize)]
struct MarkerRecord {
    kind: usize,
    operation: usize,
    thread_id: u32,
    correlation_id: Correlation,
    start_timestamp: u64,
    end_timestamp: u64,
}

pub(super) fn read(path: &Path) -> Result<Vec<Run>, String> {
    let bytes = Bytes::map(path).map_err(|error| error.to_string())?;
    let document: Document = bytes
        .stream(|bytes| serde_json::from_slice(without_bom(bytes)))
        .map_err(|error| format!("damaged or cut short: {error}"))?;
    Ok(document.processes.into_iter().map(Process::into_run).collect())
}

impl Process {
    fn into_run(self) -> Run {
        let mut run = Run { pid: self.metadata.pid, ..Run::default() };
        let symbols = HashMap::from_iter(self.kernel_symbols.iter().map(|it| (it.kernel_id, it.kernel_name.as_str())));
        let mut numbers = HashMap::default();
        for record in self.buffer_records.kernel_dispatch {
            let DispatchInfo { dispatch_id, kernel_id, agent_id, queue_id, workgroup_size, grid_size } =
                record.dispatch_info;
            let kernel = *numbers.entry(kernel_id).or_insert_with(|| {
                let name = symbols.get(&kernel_id).map(|symbol| sqtt_format::demangle(symbol));
                run.kernels.push(name.unwrap_or_else(|| format!("(kernel {kernel_id})")));
                run.kernels.len() - 1
            });
            let [grid, block] = [grid_size, workgroup_size].map(|size| size.map(|Size { x, y, z }| [x, y, z]));
            run.dispatches.push(Dispatch {
                id: dispatch_id,
                kernel,
                thread: record.thread_id,
                correlation: record.correlation_id.internal,
                start_ns: record.start_timestamp,
                end_ns: record.end_timestamp,
                agent: agent_id.handle,
                queue: queue_id.handle,
                geometry: grid.zip(block).map(|(grid, block)| Geometry::from_threads(grid, block)),
            });
        }

        let mut messages = HashMap::from_iter(self.strings.marker_api.into_iter().map(|it| (it.key, it.value)));
        let marker = |record: MarkerRecord| {
            let domain = self.strings.buffer_records.get(record.kind);
            let call = domain.and_then(|domain| domain.operations.get(record.operation)).map_or("", String::as_str);
            let correlation = record.correlation_id.internal;
            Some(Marker {
                kind: MarkerKind::of(domain.map_or("", |domain| &domain.kind), call)?,
                name: messages.remove(&correlation).unwrap_or_else(|| call.to_owned()),
                thread: record.thread_id,
                correlation,
                start_ns: record.start_timestamp,
                end_ns: record.end_timestamp,
            })
        };
        run.markers = self.buffer_records.marker_api.into_iter().filter_map(marker).collect();
        run
    }
}
