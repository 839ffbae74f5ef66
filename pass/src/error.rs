//! A reason to fail the compile.

use crate::llvm::{Function, Value};

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub(crate) struct Error {
    pub(crate) message: String,
    /// The instruction or function that the compiler points at.
    pub(crate) place: Option<Value>,
}

impl Error {
    pub(crate) fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), place: None }
    }

    /// An error at an instruction. The text names the place too, since not every host shows it.
    pub(crate) fn at(function: Function, instruction: Value, message: &str) -> Self {
        let line = instruction.source_lines().last().map(|line| format!(" at {line}")).unwrap_or_default();
        // A location that the pass made up would only mislead the compiler.
        let place = Some(if line.is_empty() { function.value() } else { instruction });
        let function = sqtt_format::demangle(&function.name());
        Self { message: format!("in {function}{line}: {message}"), place }
    }
}
