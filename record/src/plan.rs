//! Turns what the user asks for into flags for rocprofv3 and settings for `libsqttroctx.so`.

use sqtt_launch_log::{Regions, Selection, Settings};

use crate::{Error, Markers};

const USUAL_BUFFER_BYTES: u64 = 384 << 20;
const DENSE_BUFFER_BYTES: u64 = 1 << 30;

/// What collects the device's side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Nothing: there is only the launch log.
    HostOnly,
    /// The thread trace.
    Trace,
    /// PC samples, taken by a trap from the host.
    HostTrap,
    /// PC samples with stall reasons, taken by the hardware.
    Stochastic,
}

/// What the user asks for. What is left out is derived from the ID tables.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// What collects the device's side.
    pub method: Option<Method>,
    /// How the program's pauses and resumes count.
    pub regions: Regions,
    /// Which launches to capture.
    pub selection: Selection,
    /// The CU that is traced in detail.
    pub target_cu: Option<u32>,
    /// The mask of shader engines to trace.
    pub shader_engines: Option<u32>,
    /// The size of the trace buffer.
    pub buffer_bytes: Option<u64>,
    /// Leaves instruction tokens out of the trace.
    pub no_detail: bool,
    /// The time between PC samples: microseconds, or cycles for [`Method::Stochastic`].
    pub interval: Option<u64>,
}

/// How a program is to be run.
#[derive(Clone, Debug)]
pub struct Plan {
    /// What collects the device's side.
    pub method: Method,
    /// The settings of `libsqttroctx.so`, but for the folder.
    pub settings: Settings,
    /// rocprofv3's options with their values, but for the folder and the preloaded library.
    pub flags: Vec<(&'static str, Option<String>)>,
    /// The pattern that keeps rocprofv3 to the kernels of the ID tables, if the user gave none.
    pub derived_filter: Option<String>,
}

impl Plan {
    /// Derives the plan, and refuses options that the method has no use for.
    pub fn new(request: &Request, markers: &Markers) -> Result<Self, Error> {
        let method = request.method.unwrap_or(if markers.suit_sampling() { Method::HostTrap } else { Method::Trace });
        request.check(method)?;
        // rocprofv3 filters only a thread trace, and only when it is not selecting regions.
        let profiler_filters =
            method == Method::Trace && !request.regions.selected && request.selection.range.is_none();
        let selection = if profiler_filters { Selection::default() } else { request.selection.clone() };
        let settings = Settings { folder: None, regions: request.regions, selection };
        let mut plan = Self { method, settings, flags: Vec::new(), derived_filter: None };
        match method {
            Method::HostOnly => return Ok(plan),
            Method::Trace => plan.add_trace(request, markers)?,
            Method::HostTrap => plan.add_sampling("host_trap", "time", request.interval.unwrap_or(1)),
            Method::Stochastic => plan.add_sampling("stochastic", "cycles", request.interval.unwrap_or(1 << 20)),
        }
        if profiler_filters {
            plan.derived_filter = markers.kernel_filter().filter(|_| request.selection.kernel.is_none());
            plan.set("--kernel-include-regex", request.selection.kernel.clone().or(plan.derived_filter.clone()));
            plan.set("--kernel-iteration-range", request.selection.dispatches.as_ref());
        }
        // Under a selection the profiler hears the library's windows, which never nest, and not the program's.
        let is_selecting = !plan.settings.selection.is_empty();
        plan.switch("--selected-regions", request.regions.selected || is_selecting);
        plan.switch("--selected-regions-ref-count", request.regions.ref_count && !is_selecting);
        // Without --marker-trace, some releases ignore pauses, and collect nothing under --selected-regions.
        plan.switch("--marker-trace", true);
        plan.switch("--kernel-trace", true);
        // Only the JSON has the addresses of PC samples.
        plan.set("--output-format", Some("json"));
        Ok(plan)
    }

    fn switch(&mut self, flag: &'static str, on: bool) {
        self.flags.extend(on.then_some((flag, None)));
    }

    fn set(&mut self, flag: &'static str, value: Option<impl ToString>) {
        self.flags.extend(value.map(|value| (flag, Some(value.to_string()))));
    }

    fn add_trace(&mut self, request: &Request, markers: &Markers) -> Result<(), Error> {
        let hex = |mask: u32| format!("{mask:#x}");
        let buffer_bytes = if markers.are_dense() { DENSE_BUFFER_BYTES } else { USUAL_BUFFER_BYTES };
        self.switch("--att", true);
        self.set("--att-target-cu", Some(request.target_cu.map_or_else(|| markers.target_cu(), Ok)?));
        self.set("--att-simd-select", markers.simd_select()?.map(hex));
        self.set("--att-shader-engine-mask", request.shader_engines.map(hex));
        self.set("--att-buffer-size", Some(request.buffer_bytes.unwrap_or(buffer_bytes)));
        self.switch("--att-no-detail", request.no_detail);
        Ok(())
    }

    fn add_sampling(&mut self, method: &str, unit: &str, interval: u64) {
        self.switch("--pc-sampling-beta-enabled", true);
        self.set("--pc-sampling-method", Some(method));
        self.set("--pc-sampling-unit", Some(unit));
        self.set("--pc-sampling-interval", Some(interval));
    }
}

impl Request {
    fn check(&self, method: Method) -> Result<(), Error> {
        let for_trace = [
            ("--target-cu", self.target_cu.is_some()),
            ("--shader-engines", self.shader_engines.is_some()),
            ("--buffer-size", self.buffer_bytes.is_some()),
            ("--no-detail", self.no_detail),
        ];
        let refusal = match (for_trace.iter().find(|(_, given)| *given), self.interval) {
            (Some((option, _)), _) if method != Method::Trace => format!("{option} needs --method trace"),
            (_, Some(_)) if matches!(method, Method::Trace | Method::HostOnly) => {
                "--interval needs --method host-trap or stochastic".to_owned()
            }
            (_, Some(cycles)) if method == Method::Stochastic && !cycles.is_power_of_two() => {
                format!("--interval {cycles} must be a power of two for stochastic sampling")
            }
            _ => return Ok(()),
        };
        Err(Error::Refused(refusal))
    }
}
