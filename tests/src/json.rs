//! Reads what the command prints as JSON.

use std::process::Command;

use serde_json::Value;

use crate::output;

/// What a command that must succeed prints with `--format json`.
#[track_caller]
pub fn json(command: &mut Command) -> Value {
    serde_json::from_str(&output(command.args(["--format", "json"]))).expect("valid JSON")
}

/// The items of a value that must be a list.
#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}
