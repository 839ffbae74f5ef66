//! The parameters that a kernel's source declares, from the code object's metadata.

use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::elf::NoteIterator;
use serde::Deserialize;
use sqtt_trace::program::CodeObject;

use super::Error;

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<Kernel>,
}

#[derive(Deserialize)]
struct Kernel {
    #[serde(rename = ".symbol")]
    descriptor: String,
    #[serde(rename = ".args", default)]
    parameters: Vec<Stated>,
}

#[derive(Deserialize)]
struct Stated {
    #[serde(rename = ".size")]
    bytes: usize,
    #[serde(rename = ".value_kind")]
    kind: String,
}

/// What a kernel takes in one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Parameter {
    Buffer,
    Value { bytes: usize },
}

/// The parameters of the kernel with this symbol, without the hidden ones that HIP fills in.
pub(super) fn read(code_object: &CodeObject, symbol: &str) -> Result<Vec<Parameter>, Error> {
    const NOTE_ALIGNMENT: u64 = 4;
    let section = code_object.section(".note")?.map_or(&[][..], |section| section.data);
    let notes = NoteIterator::<FileHeader64<LittleEndian>>::new(LittleEndian, NOTE_ALIGNMENT, section);
    let notes = notes.into_iter().flatten().flatten();
    let kernel = notes
        .filter_map(|note| rmp_serde::from_slice::<Metadata>(note.desc()).ok())
        .flat_map(|metadata| metadata.kernels)
        .find(|kernel| kernel.descriptor.strip_suffix(".kd") == Some(symbol))
        .ok_or_else(|| Error::Mismatch(format!("{} does not describe {symbol}", code_object.origin())))?;
    let declared = kernel.parameters.into_iter().filter(|stated| !stated.kind.starts_with("hidden_"));
    let parameter =
        |Stated { bytes, kind }| if kind == "global_buffer" { Parameter::Buffer } else { Parameter::Value { bytes } };
    Ok(declared.map(parameter).collect())
}
