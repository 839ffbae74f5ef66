//! The report as folded stacks: `kernel;outer;inner SELF` on each line.

use std::io::{self, Write};

use sqtt_trace::profile::Profile;

use crate::output::inert;

/// The format has no escapes, so the characters that it gives a meaning become ones that look the same.
fn frame(name: &str) -> String {
    let name = inert(name).replace(';', "\u{ff1b}");
    match name.rsplit_once(' ') {
        // Readers would take the number for the first count of a differential stack.
        Some((start, last)) if last.parse::<f64>().is_ok() => format!("{start}\u{a0}{last}"),
        _ => name,
    }
}

pub fn write(out: &mut dyn Write, profile: &Profile) -> io::Result<()> {
    let mut stack = Vec::new();
    for scope in profile.kernels.iter().flat_map(|kernel| &kernel.scopes) {
        stack.truncate(scope.depth);
        stack.push(frame(&scope.name));
        if scope.own > 0 {
            writeln!(out, "{} {}", stack.join(";"), scope.own)?;
        }
    }
    Ok(())
}
