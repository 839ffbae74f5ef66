//! A compiled code object: its sections, its ID table and its disassembly.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use object::{Object, ObjectSection};
use sqtt_format::{IdTable, TABLE_SECTION, funcmap};

use crate::{Artifact, llvm_tool, output};

/// A GPU ELF file in a temporary folder.
#[derive(Debug)]
pub struct CodeObject {
    artifact: Artifact,
    bytes: Vec<u8>,
    instructions: OnceLock<Vec<Instruction>>,
}

/// One line of LLVM's disassembly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// The ELF address.
    pub address: u64,
    /// The encoding.
    pub words: Vec<u32>,
    /// The mnemonic and its operands.
    pub text: String,
    /// The symbol of the function that holds it.
    pub function: String,
}

impl Instruction {
    /// The first word of the text.
    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }

    /// The ELF address of the next instruction.
    pub fn end(&self) -> u64 {
        self.address + 4 * self.words.len() as u64
    }

    /// Whether it sends a word to the trace.
    pub fn is_marker(&self) -> bool {
        self.text.starts_with("s_ttracedata")
    }

    fn parse(line: &str, function: &str) -> Option<Self> {
        let (text, comment) = line.strip_prefix('\t')?.split_once("//")?;
        let (address, encoding) = comment.trim().split_once(':')?;
        Some(Self {
            address: u64::from_str_radix(address, 16).ok()?,
            words: encoding.split_whitespace().map_while(|word| u32::from_str_radix(word, 16).ok()).collect(),
            text: text.trim().to_owned(),
            function: function.to_owned(),
        })
    }
}

impl CodeObject {
    pub(crate) fn compiled(artifact: Artifact) -> Self {
        let bytes = fs::read(&artifact.path).expect("the compiler wrote its output");
        Self { artifact, bytes, instructions: OnceLock::new() }
    }

    /// Takes a copy of a code object that something else made.
    pub fn read(path: impl AsRef<Path>) -> Self {
        Self::compiled(Artifact::copy_of(path.as_ref()))
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.artifact.path
    }

    /// The file's content.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The compiler's warnings and remarks.
    pub fn diagnostics(&self) -> &str {
        &self.artifact.diagnostics
    }

    /// The parsed file.
    pub fn elf(&self) -> object::File<'_> {
        object::File::parse(&*self.bytes).expect("a code object is an ELF file")
    }

    /// A section's content.
    pub fn section(&self, name: &str) -> Option<&[u8]> {
        self.elf().section_by_name(name)?.data().ok()
    }

    /// The ID table that the pass embedded.
    #[track_caller]
    pub fn table(&self) -> IdTable {
        IdTable::from_section(self.section(TABLE_SECTION).expect("the code object has an ID table")).expect("it parses")
    }

    /// The text of `.sqtt_funcmap`.
    #[track_caller]
    pub fn funcmap(&self) -> &str {
        str::from_utf8(self.section(funcmap::SECTION).expect("the code object has a funcmap")).expect("it is UTF-8")
    }

    /// Every instruction, by ascending address.
    pub fn instructions(&self) -> &[Instruction] {
        self.instructions.get_or_init(|| {
            let listing = output(llvm_tool("llvm-objdump").arg("-d").arg(self.path()));
            let mut function = "";
            let parse = |line| {
                if let Some((_, label)) = str::strip_suffix(line, ">:").and_then(|line| line.split_once(" <")) {
                    function = label;
                }
                Instruction::parse(line, function)
            };
            listing.lines().filter_map(parse).collect()
        })
    }

    /// The text of every instruction, one a line.
    pub fn disassembly(&self) -> String {
        self.instructions().iter().flat_map(|instruction| [&instruction.text, "\n"]).collect()
    }
}
