//! The scope map: how a code object says which scope each instruction came from.
//!
//! Each scope is an inlined function in the DWARF, named as [`Label`] prints it. A function that stays out of
//! line has no such frames for its callers' scopes, so [`CALLS_SECTION`] lists the calls.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Kind;

/// The file name in the line tables that the pass makes up for code without debug information.
pub const NO_SOURCE: &str = "<no source>";
/// The section that holds one NUL-terminated JSON document of [`Call`]s for each source file. It is not loaded.
pub const CALLS_SECTION: &str = ".sqtt_calls";
/// A section that exists if the pass saw the final machine code, and so each instruction is in its own frames.
pub const LOCATED_SECTION: &str = ".sqtt_located";
/// The name of the frame that holds an instruction of unknown origin.
pub const UNATTRIBUTED_FRAME: &str = "(unattributed) [sqtt]";
/// The name of a frame in which the scope path starts afresh. The frames round it only keep a debugger's line.
pub const RESTART_FRAME: &str = "(for another line) [sqtt]";
/// What the pass appends to the symbols of its copies of a function.
pub const COPY_INFIX: &str = ".sqtt.";

const TAG: &str = " [sqtt ";
const FORMAT: &str = "sqtt-markers-calls";
const VERSION: u32 = 1;

/// One level of a scope path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Label {
    /// [`Kind::Scope`] or [`Kind::Function`].
    pub kind: Kind,
    /// The user's text, a number, or the demangled symbol.
    pub name: String,
    /// `file:line`, given debug information.
    pub location: Option<String>,
}

/// The name that a debugger shows, such as `multiply [sqtt scope at gemm.hip:31]`.
impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let place = self.location.as_ref().map(|location| format!(" at {}", location.replace(TAG, " [sqtt_")));
        write!(formatter, "{}{TAG}{}{}]", self.name, self.kind.as_str(), place.unwrap_or_default())
    }
}

impl Label {
    /// Reads the name of an inlined function, unless that is one of the program's own.
    pub fn parse(text: &str) -> Option<Self> {
        let (name, tail) = text.strip_suffix(']')?.rsplit_once(TAG)?;
        let (kind, location) = tail.split_once(" at ").map_or((tail, None), |(kind, place)| (kind, Some(place)));
        let kind = [Kind::Scope, Kind::Function].into_iter().find(|known| known.as_str() == kind)?;
        Some(Self { kind, name: name.to_owned(), location: location.map(str::to_owned) })
    }
}

/// A call that the optimiser left in the code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    /// The symbol of the calling function. A call through a pointer can come from anywhere, and has none.
    pub caller: Option<String>,
    /// The symbol of the called function.
    pub callee: String,
    /// The caller's scopes that are open at the call, outermost first.
    pub path: Vec<Label>,
}

#[derive(Serialize, Deserialize)]
struct Document {
    format: String,
    version: u32,
    calls: Vec<Call>,
}

impl Call {
    /// One source file's part of [`CALLS_SECTION`].
    pub fn to_section(calls: Vec<Self>) -> Vec<u8> {
        let document = Document { format: FORMAT.to_owned(), version: VERSION, calls };
        [serde_json::to_vec(&document).expect("calls are plain data"), vec![0]].concat()
    }

    /// Reads [`CALLS_SECTION`]. The error says what is wrong with it.
    pub fn from_section(section: &[u8]) -> Result<Vec<Self>, String> {
        let mut calls = Vec::new();
        for part in section.split(|&byte| byte == 0).filter(|part| !part.is_empty()) {
            let document: Document = serde_json::from_slice(part).map_err(|error| error.to_string())?;
            if (&*document.format, document.version) != (FORMAT, VERSION) {
                return Err(format!("it has version {} of {}: update sqtt-markers", document.version, document.format));
            }
            calls.extend(document.calls);
        }
        Ok(calls)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_survives_as_a_label() {
        for name in ["multiply", "", "a [sqtt scope at b:1]", "x at y]"] {
            for location in [None, Some("my dir/a at b.hip:3".to_owned())] {
                let label = Label { kind: Kind::Scope, name: name.to_owned(), location };
                assert_eq!(Label::parse(&label.to_string()), Some(label));
            }
        }
        assert_eq!(Label::parse("operator[]"), None);
    }

    #[test]
    fn the_calls_of_version_1_can_be_read() {
        let stored = br#"{"format":"sqtt-markers-calls","version":1,"calls":[{"caller":"k","callee":"f",
            "path":[{"kind":"scope","name":"a","location":null}]}]}"#;
        let calls = Call::from_section(stored).unwrap();
        assert_eq!((calls[0].caller.as_deref(), &*calls[0].callee, &*calls[0].path[0].name), (Some("k"), "f", "a"));
        assert_eq!(Call::from_section(&Call::to_section(calls.clone()).repeat(2)).unwrap().len(), 2);
    }
}
