//! Which scope and source line each instruction of a code object came from.

mod callers;
mod dwarf;
mod layout;

use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolKind};
use sqtt_format::map::{CALLS_SECTION, COPY_INFIX, Call, Label};

use super::{Cause, CodeObject, ProgramError};
use callers::Callers;
use dwarf::Debug;
pub use layout::{Layout, ScopeRange, ScopeSize};

const NOT_LOCATED: &str = "The machine code was generated without the plugin, or with an older one, so an instruction \
    without a location can count in the scope of the one before it. Where the linker generates it, as under \
    -fgpu-rdc, add $(sqtt-markers flags --device-link) to that command.";

/// A kernel, or a function that was not inlined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// The mangled name.
    pub symbol: String,
    /// The ELF address of its first instruction.
    pub address: u64,
    /// The bytes of its code.
    pub size: u64,
    /// Whether the host launches it.
    pub is_kernel: bool,
}

/// Where an instruction came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place<'map> {
    /// The symbol of its kernel. A function that several kernels may have called stands for itself.
    pub kernel: &'map str,
    /// Its scopes, outermost first. `None` if it has no location.
    pub path: Option<Vec<&'map Label>>,
    /// Its file and line.
    pub line: Option<(&'map str, u32)>,
}

/// The scopes and lines of one code object. Without the plugin it has no scopes, and without line tables no lines.
#[derive(Debug)]
pub struct ScopeMap {
    functions: Vec<Function>,
    debug: Debug,
    callers: Callers,
}

impl CodeObject {
    fn read_linked<T>(&self, read: impl FnOnce(&object::File) -> Result<T, Cause>) -> Result<T, ProgramError> {
        let linked = || match object::File::parse(&self.bytes()[..])? {
            file if file.kind() == ObjectKind::Relocatable => {
                Err(Cause::Missing("it is not linked yet, so its instructions have no addresses".to_owned()))
            }
            file => read(&file),
        };
        linked().map_err(|cause| {
            ProgramError::new(format_args!("{}, code object for {}", self.origin(), self.target()), cause)
        })
    }

    /// The kernels and the functions that were not inlined, by ascending address.
    pub fn functions(&self) -> Result<Vec<Function>, ProgramError> {
        self.read_linked(|file| {
            let symbols = || file.symbols().chain(file.dynamic_symbols());
            let kernels = foldhash::HashSet::from_iter(symbols().filter_map(|it| it.name().ok()?.strip_suffix(".kd")));
            let code = symbols().filter(|it| it.kind() == SymbolKind::Text && it.size() > 0);
            let mut functions = Vec::from_iter(code.filter_map(|it| {
                let (name, address, size) = (it.name().ok()?, it.address(), it.size());
                address.checked_add(size)?;
                Some(Function { symbol: name.to_owned(), address, size, is_kernel: kernels.contains(name) })
            }));
            functions.sort_by_key(|function| (function.address, !function.is_kernel));
            functions.dedup_by_key(|function| function.address);
            Ok(functions)
        })
    }

    /// Reads the map from the code object's debug information.
    pub fn scope_map(&self) -> Result<ScopeMap, ProgramError> {
        let functions = self.functions()?;
        self.read_linked(|file| {
            let section = file.section_by_name(CALLS_SECTION).map(|section| section.data()).transpose()?;
            let calls = Call::from_section(section.unwrap_or_default())
                .map_err(|why| Cause::damaged(format_args!("{CALLS_SECTION}: {why}")))?;
            Ok(ScopeMap { callers: Callers::new(&functions, &calls), debug: Debug::read(file)?, functions })
        })
    }
}

/// The function that holds an address, among functions by ascending address.
pub(crate) fn function_at(functions: &[Function], address: u64) -> Option<&Function> {
    let before = &functions[..functions.partition_point(|function| function.address <= address)];
    before.last().filter(|function| address - function.address < function.size)
}

impl ScopeMap {
    /// Whether any instruction lies in a scope.
    pub fn has_scopes(&self) -> bool {
        !self.debug.scopes.nodes().is_empty()
    }

    /// What to tell the user if the pass did not see the final machine code.
    pub fn caveat(&self) -> Option<&'static str> {
        (self.has_scopes() && !self.debug.is_located).then_some(NOT_LOCATED)
    }

    /// Where the instruction at an ELF address came from. `has_run` says of a kernel's symbol whether it can be
    /// the caller of a function that is out of line.
    pub fn place(&self, address: u64, has_run: &dyn Fn(&str) -> bool) -> Option<Place<'_>> {
        let function = function_at(&self.functions, address)?;
        let own_name = function.symbol.split(COPY_INFIX).next().unwrap_or_default();
        let (kernel, outer) = self.callers.only_kernel(&function.symbol, has_run).unwrap_or((own_name, &[]));
        let path = self.debug.path_at(address).map(|nodes| {
            let mut path =
                Vec::from_iter(nodes.into_iter().map(|id| &self.debug.scopes[id].key).chain(outer.iter().rev()));
            path.reverse();
            path
        });
        Some(Place { kernel, path, line: self.debug.line_at(address) })
    }

    /// Every run of instructions that have one place, as a half-open range, by ascending address.
    pub fn places(&self) -> impl Iterator<Item = (std::ops::Range<u64>, Place<'_>)> {
        let mut edges = self.debug.edges();
        edges.extend(self.functions.iter().flat_map(|function| [function.address, function.address + function.size]));
        edges.sort_unstable();
        edges.dedup();
        (1..edges.len()).filter_map(move |at| Some((edges[at - 1]..edges[at], self.place(edges[at - 1], &|_| true)?)))
    }
}
