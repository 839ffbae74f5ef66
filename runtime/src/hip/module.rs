//! A loaded code object.

use std::ffi::CString;
use std::path::Path;
use std::ptr;

use sqtt_format::{IdTable, demangle};
use sqtt_trace::program::{CodeObject, Program, TargetFilter, processor};

use super::ffi::{self, hip, hipModule_t};
use super::{Device, Error, Kernel, parameters};

/// A code object on a GPU, with its ID table.
#[derive(Debug)]
pub struct Module<'device> {
    device: &'device Device,
    handle: hipModule_t,
    /// HIP may read the bytes for as long as the module is loaded.
    code_object: CodeObject,
    table: Option<IdTable>,
}

// SAFETY: a module belongs to no thread, and HIP locks it.
unsafe impl Send for Module<'_> {}
// SAFETY: as above.
unsafe impl Sync for Module<'_> {}

impl Device {
    /// Loads the code for this GPU from a code object, a bundle, or a program or library with one HIP source file.
    pub fn load(&self, path: &Path) -> Result<Module<'_>, Error> {
        let program = Program::open(path, &TargetFilter::default())?.require_code()?;
        let all = program.code_objects().collect::<Result<Vec<_>, _>>()?;
        let exact = all.iter().filter(|code| processor(code.target()) == processor(self.target()));
        let generic = all.iter().filter(|code| processor(code.target()).ends_with("-generic"));
        let targets: Vec<_> = all.iter().map(CodeObject::target).collect();
        let mismatch = |how: String| Error::Mismatch(format!("{} has {how}", path.display()));

        // HIP knows which features and which generic target suit the GPU.
        let mut refusal = mismatch(format!("no code for {}, only for {}", self.target(), targets.join(", ")));
        for code_object in exact.chain(generic) {
            if targets.iter().filter(|&&target| target == code_object.target()).count() > 1 {
                return Err(mismatch(format!(
                    "several code objects for {}: link it with -fgpu-rdc",
                    code_object.target()
                )));
            }
            match self.load_code_object(code_object.clone()) {
                Ok(module) => return Ok(module),
                Err(error) => refusal = error,
            }
        }
        Err(refusal)
    }

    fn load_code_object(&self, code_object: CodeObject) -> Result<Module<'_>, Error> {
        // This also checks that each section lies in the file. HIP is not told the length.
        let table = code_object.id_table()?.map(|(table, _)| table);
        self.select()?;
        let mut handle = ptr::null_mut();
        // SAFETY: the bytes are a whole ELF file, and live as long as the module.
        unsafe { hip!(hipModuleLoadData(&raw mut handle, code_object.bytes().as_ptr().cast()))? };
        Ok(Module { device: self, handle, code_object, table })
    }
}

impl Module<'_> {
    /// The markers of this code object, if it was built with the pass.
    pub fn id_table(&self) -> Option<&IdTable> {
        self.table.as_ref()
    }

    /// The kernel with this symbol or demangled name. The parameter list can be left out if one kernel has the rest.
    pub fn kernel(&self, name: &str) -> Result<Kernel<'_>, Error> {
        let kernels = self.code_object.kernels()?;
        let is_named = |symbol: &&str| {
            let demangled = demangle(symbol);
            let rest = demangled.strip_prefix("void ").unwrap_or(&demangled).strip_prefix(name);
            *symbol == name || demangled == name || rest.is_some_and(|rest| rest.starts_with('('))
        };
        let symbols = kernels.iter().map(|kernel| kernel.symbol.as_str());
        let [symbol] = symbols.clone().filter(is_named).collect::<Vec<_>>()[..] else {
            let all = symbols.map(demangle).collect::<Vec<_>>().join("; ");
            let origin = self.code_object.origin();
            return Err(Error::Mismatch(format!("{name:?} must name exactly one kernel of {origin}: {all}")));
        };
        let c_symbol = CString::new(symbol).map_err(|error| Error::Mismatch(error.to_string()))?;
        self.device.select()?;
        let mut handle = ptr::null_mut();
        // SAFETY: the module is loaded, and the name is a C string.
        unsafe { hip!(hipModuleGetFunction(&raw mut handle, self.handle, c_symbol.as_ptr()))? };
        let parameters = parameters::read(&self.code_object, symbol)?;
        Ok(Kernel { device: self.device, handle, name: demangle(symbol), parameters })
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // Its kernels may still be running. A fault of theirs has no caller to go to now.
        let _ = self.device.synchronize();
        // SAFETY: the module is loaded, and no `Kernel` outlives it.
        unsafe { ffi::hipModuleUnload(self.handle) };
    }
}
