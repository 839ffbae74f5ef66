//! Gets in front of AMD's libraries when the program was linked to them first.
//!
//! A link line may have `-lamdhip64` before `-lsqttroctx`, and rocprofv3 preloads its ROCTx. The
//! loader then binds the program's calls to those. So when a log is asked for, this points the import tables
//! of the objects that are already loaded at this library's functions.

use std::ffi::{CStr, c_char};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use libc::{Elf64_Phdr, Elf64_Rela, Elf64_Sym, PROT_READ, PROT_WRITE};

use crate::loader::{self, Object};

const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
/// `R_X86_64_GLOB_DAT` and `R_X86_64_JUMP_SLOT`. Other CPUs have other numbers, and are left alone.
const IMPORTS: &[u32] = if cfg!(target_arch = "x86_64") { &[6, 7] } else { &[] };
const PAGE_BYTES: usize = 4096;

/// Redirects what it can. Returns false if some of the program's calls still pass this library by.
pub(crate) fn take_over() -> bool {
    let winners = [c"hipLaunchKernel", c"roctxRangePushA"].map(loader::shadowing_file);
    // Any other library may forward to this one, and must not be called back.
    let is_amds = |name| loader::shadowing_file(name).is_some_and(|file| loader::is_amds(&file));
    if winners.iter().all(Option::is_none) {
        return true;
    }
    let mut redirected = !IMPORTS.is_empty();
    for object in loader::objects().iter().filter(|object| !loader::is_amds(object.file_name())) {
        // SAFETY: the loader holds its lock while it runs constructors, or no other thread exists yet.
        for (name, slot) in unsafe { imports(object) } {
            let may_be_ours =
                [&b"hip"[..], b"roctx", b"__hip", b"_Z24hip"].iter().any(|it| name.to_bytes().starts_with(it));
            if let Some(ours) = may_be_ours.then(|| loader::own_symbol(name)).flatten().filter(|_| is_amds(name)) {
                // SAFETY: the slot is the object's pointer to this function, and ours has the same signature.
                redirected &= unsafe { write(object, slot, ours) };
            }
        }
    }
    redirected && winners.iter().flatten().all(|file| loader::is_amds(file))
}

fn segment(object: &Object, kind: u32) -> Option<Range<usize>> {
    let &Elf64_Phdr { p_vaddr, p_memsz, .. } = object.segments.iter().find(|segment| segment.p_type == kind)?;
    let start = object.base + p_vaddr as usize;
    Some(start..start + p_memsz as usize)
}

/// # Safety
/// The bytes must be mapped for good, and hold such items.
unsafe fn table<Item>(bytes: Range<usize>) -> &'static [Item] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(bytes.start as *const Item, bytes.len() / size_of::<Item>()) }
}

/// The name of each function that an object takes from another, and the address of its pointer to it.
///
/// # Safety
/// The object must stay loaded while the result is used.
unsafe fn imports(object: &Object) -> Vec<(&CStr, usize)> {
    // SAFETY: the dynamic segment is a row of tags with values.
    let dynamic = segment(object, libc::PT_DYNAMIC).map_or(&[][..], |bytes| unsafe { table::<[usize; 2]>(bytes) });
    let value =
        |tag| dynamic.iter().take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag).map(|entry| entry[1]);
    // glibc has added the base to these, except in the vDSO.
    let address = |tag| value(tag).map(|at| if at < object.base { object.base + at } else { at });
    let Some((symbols, names)) = address(DT_SYMTAB).zip(address(DT_STRTAB)) else { return Vec::new() };
    let tables = [(DT_JMPREL, DT_PLTRELSZ), (DT_RELA, DT_RELASZ)]
        .into_iter()
        .filter_map(|(at, size)| address(at).zip(value(size)));
    // SAFETY: the loader has applied these same relocations.
    let relocations = tables.flat_map(|(at, size)| unsafe { table::<Elf64_Rela>(at..at + size) });
    let import = |relocation: &Elf64_Rela| {
        // SAFETY: as above, so the symbol and its name exist.
        let symbol = unsafe { &*(symbols as *const Elf64_Sym).add((relocation.r_info >> 32) as usize) };
        // SAFETY: as above.
        let name = unsafe { CStr::from_ptr((names + symbol.st_name as usize) as *const c_char) };
        (symbol.st_shndx == 0).then_some((name, object.base + relocation.r_offset as usize))
    };
    relocations.filter(|relocation| IMPORTS.contains(&(relocation.r_info as u32))).filter_map(import).collect()
}

/// # Safety
/// `slot` must be a pointer in the object's import table, and `function` fit for it.
unsafe fn write(object: &Object, slot: usize, function: usize) -> bool {
    let page_of = |address: usize| address - address % PAGE_BYTES;
    // After relocation, the loader makes the whole pages of this segment read-only.
    let is_sealed =
        segment(object, libc::PT_GNU_RELRO).is_some_and(|it| (page_of(it.start)..page_of(it.end)).contains(&slot));
    // SAFETY: the page holds only data, and gets back the access that it had.
    let protect = |access| !is_sealed || unsafe { libc::mprotect(page_of(slot) as _, PAGE_BYTES, access) } == 0;
    protect(PROT_READ | PROT_WRITE) && {
        // SAFETY: the caller's promise, and the slot can be written now.
        unsafe { AtomicUsize::from_ptr(slot as *mut usize) }.store(function, Ordering::Release);
        protect(PROT_READ)
    }
}
