//! The report as CSV: one row for each scope.

use std::io::{self, Write};

use sqtt_trace::profile::{Basis, Profile, Why};

use crate::output::Column::{Number, Text};
use crate::output::Table;
use crate::wording::joined;

pub fn write(out: &mut dyn Write, profile: &Profile) -> io::Result<()> {
    let amounts = match profile.basis {
        Basis::Samples => ["total_samples", "self_samples"],
        Basis::Markers | Basis::Instructions => ["total_cycles", "self_cycles"],
    };
    let mut columns = vec![Text("kernel"), Text("path"), Number("count")];
    columns.extend(amounts.map(Number));
    columns.extend(["share", "share_low", "share_high", "min", "median", "p99", "max"].map(Number));
    columns.extend(Why::default().parts().map(|(name, _)| Number(name)));
    columns.extend([
        Text("stall_by_unit"),
        Text("location"),
        Number("unfinished"),
        Text("complete"),
        Text("synthetic"),
    ]);
    let mut table = Table::new(columns);
    for kernel in &profile.kernels {
        for (path, scope) in kernel.paths() {
            let mut row = vec![kernel.name.clone(), joined(&path)];
            row.extend([scope.count, scope.total, scope.own].map(|number| number.to_string()));
            row.push(format!("{:.6}", kernel.share(scope.total)));
            row.extend(scope.share_interval.map(|ends| ends.map(|end| format!("{end:.6}"))).unwrap_or_default());
            let durations = scope.duration.map(|it| [it.min, it.median, it.p99, it.max]);
            row.extend(durations.map(|all| all.map(|cycles| cycles.to_string())).unwrap_or_default());
            row.extend(scope.why.as_ref().map(|why| why.parts().map(|part| part.1.to_string())).unwrap_or_default());
            let stalls = scope.why.iter().flat_map(|why| &why.stall).map(|(unit, part)| format!("{unit}={part}"));
            row.extend([Vec::from_iter(stalls).join(" "), scope.location.clone().unwrap_or_default()]);
            row.extend([
                scope.unfinished.to_string(),
                profile.is_complete().to_string(),
                profile.synthetic.to_string(),
            ]);
            table.row(row);
        }
    }
    table.write_csv(out)
}
