//! rocprofv3's PC samples as CSV. A row has the instruction's text and source line, but no address.

use std::path::Path;

use foldhash::HashMap;

use super::columns::Columns;
use super::samples::{Counter, State};
use super::sheet::{Row, Sheet, source_line};
use crate::profile::Basis;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Key {
    text: Vec<u8>,
    comment: Vec<u8>,
    /// The number of its kernel's name, if there is a kernel trace.
    kernel: Option<usize>,
    /// The dispatch of a sample that lacks it or its instruction.
    stray: Option<u64>,
}

pub(super) fn read(path: &Path) -> Result<Sheet, String> {
    let mut sheet = Sheet::new(path, Basis::Samples);
    let (names, kernel_of): (Vec<String>, HashMap<u64, usize>) = crate::host::kernels_of_dispatches(&sheet.run);
    let mut csv = Columns::open(path)?;
    let (dispatch, text, comment) = (
        csv.headings.require("Dispatch_Id")?,
        csv.headings.require("Instruction")?,
        csv.headings.require("Instruction_Comment")?,
    );
    let stochastic = csv.headings.find("Wave_Issued_Instruction").zip(csv.headings.find("Stall_Reason"));
    let (mut counter, mut key) = (Counter::default(), Key::default());
    while csv.advance()? {
        let dispatch = csv.number(dispatch)?;
        csv.bytes(text).clone_into(&mut key.text);
        csv.bytes(comment).clone_into(&mut key.comment);
        key.kernel = kernel_of.get(&dispatch).copied();
        key.stray = (dispatch == 0 || key.text.is_empty()).then_some(dispatch);
        let state = match stochastic {
            Some((issued, _)) if csv.number(issued)? != 0 => Some(State::Issued),
            Some((_, reason)) => Some(State::stalled_by(csv.bytes(reason))),
            None => None,
        };
        counter.add(&key, dispatch, state);
    }
    counter.fill(&mut sheet, |key| Row {
        text: String::from_utf8_lossy(&key.text).into_owned(),
        source: source_line(&String::from_utf8_lossy(&key.comment)),
        function: key.kernel.map(|kernel| names[kernel].clone()),
        is_stray: key.stray.is_some(),
        ..Row::default()
    });
    sheet.kernel_of_dispatch = kernel_of.into_iter().map(|(id, kernel)| (id, names[kernel].clone())).collect();
    Ok(sheet)
}
