//! Finds the functions that this library stands in front of.

use std::ffi::{CStr, CString, c_int, c_void};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

/// Where a function lives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Library {
    Hip,
    Roctx,
}

/// How the file names of AMD's libraries begin. Python wheels add a hash.
const HIP: &str = "libamdhip64";
const ROCTX: &str = "librocprofiler-sdk-roctx";
const LEGACY_ROCTX: &str = "libroctx64";

const NOT_SOUGHT: *mut c_void = ptr::without_provenance_mut(1);

/// The next definition of a C function, whose pointer type is `Function`.
pub(crate) struct Next<Function> {
    library: Library,
    name: &'static CStr,
    address: AtomicPtr<c_void>,
    function: PhantomData<Function>,
}

impl<Function: Copy> Next<Function> {
    /// # Safety
    /// `Function` must be the function pointer type of `name`, which ends in its only NUL.
    pub(crate) const unsafe fn new(library: Library, name: &'static str) -> Self {
        // SAFETY: the caller's promise.
        let name = unsafe { CStr::from_bytes_with_nul_unchecked(name.as_bytes()) };
        Self { library, name, address: AtomicPtr::new(NOT_SOUGHT), function: PhantomData }
    }

    /// The function. The search is made once, so that a call costs next to nothing when there is none.
    #[inline]
    pub(crate) fn get(&self) -> Option<Function> {
        let address = self.address.load(Ordering::Acquire);
        if address == NOT_SOUGHT { self.seek() } else { Self::cast(address) }
    }

    /// The function, sought again if its library was not loaded last time.
    #[inline]
    pub(crate) fn get_or_seek(&self) -> Option<Function> {
        self.get().or_else(|| self.seek())
    }

    pub(crate) fn name(&self) -> &'static CStr {
        self.name
    }

    #[cold]
    fn seek(&self) -> Option<Function> {
        let address = find(self.library, self.name).map_or(ptr::null_mut(), NonNull::as_ptr);
        self.address.store(address, Ordering::Release);
        Self::cast(address)
    }

    #[inline]
    fn cast(address: *mut c_void) -> Option<Function> {
        // SAFETY: `new`'s caller promised that `Function` is a pointer to the function at this address.
        (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
    }
}

/// Declares a [`Next`] for a C function, and gives a reference to it.
macro_rules! next {
    ($library:ident, $name:ident($($parameter:ty),*) $(-> $result:ty)?) => {{
        static NEXT: $crate::loader::Next<unsafe extern "C" fn($($parameter),*) $(-> $result)?> =
            // SAFETY: each use gives the signature in AMD's header, and an identifier has no NUL.
            unsafe { $crate::loader::Next::new($crate::loader::Library::$library, concat!(stringify!($name), "\0")) };
        &NEXT
    }};
}
pub(crate) use next;

fn find(library: Library, name: &CStr) -> Option<NonNull<c_void>> {
    // Python loads extensions and their libraries privately, where `RTLD_NEXT` does not look.
    let private = |part| symbol(open(&loaded_path(part)?, libc::RTLD_NOLOAD)?, name);
    let following = || symbol(libc::RTLD_NEXT, name);
    match library {
        Library::Hip => {
            let shadowing =
                shadowing_file(name).filter(|file| is_amds(file)).and_then(|_| symbol(libc::RTLD_DEFAULT, name));
            shadowing.or_else(following).or_else(|| private(HIP))
        }
        // rocprofv3 hears only the current library, and preloads it only under `--marker-trace`.
        Library::Roctx => {
            let for_profiler = || {
                loaded_path("librocprofiler-sdk.so")?;
                symbol(open(c"librocprofiler-sdk-roctx.so.1", 0)?, name)
            };
            private(ROCTX).or_else(for_profiler).or_else(following).or_else(|| private(LEGACY_ROCTX))
        }
    }
}

fn any_symbol(handle: *mut c_void, name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: the handle is a pseudo-handle or came from `dlopen`, and is never closed.
    NonNull::new(unsafe { libc::dlsym(handle, name.as_ptr()) }).or_else(forget_error)
}

/// Another library's function. This library may have been installed under one of AMD's names.
fn symbol(handle: *mut c_void, name: &CStr) -> Option<NonNull<c_void>> {
    any_symbol(handle, name).filter(|address| !is_ours(address.as_ptr()))
}

/// The handle is never closed, so that the functions found through it stay loaded.
fn open(path: &CStr, flags: c_int) -> Option<*mut c_void> {
    // SAFETY: `path` is a C string that names this library or one of AMD's.
    NonNull::new(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | flags) })
        .or_else(forget_error)
        .map(NonNull::as_ptr)
}

/// Keeps a failed search out of the program's next `dlerror`.
fn forget_error() -> Option<NonNull<c_void>> {
    // SAFETY: no precondition.
    unsafe { libc::dlerror() };
    None
}

/// The program, or a loaded library.
pub(crate) struct Object {
    path: CString,
    pub(crate) base: usize,
    pub(crate) segments: Vec<libc::Elf64_Phdr>,
}

fn file_name(path: &CStr) -> &[u8] {
    path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default()
}

impl Object {
    pub(crate) fn file_name(&self) -> &[u8] {
        file_name(&self.path)
    }
}

/// Everything that is loaded, in the order of loading.
pub(crate) fn objects() -> Vec<Object> {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and the pointer given below.
        unsafe {
            let libc::dl_phdr_info { dlpi_name, dlpi_addr, dlpi_phdr, dlpi_phnum, .. } = *object;
            let segments = std::slice::from_raw_parts(dlpi_phdr, dlpi_phnum.into()).to_vec();
            let object = Object { path: CStr::from_ptr(dlpi_name).into(), base: dlpi_addr as usize, segments };
            (*all.cast::<Vec<Object>>()).push(object);
        }
        0
    }
    let mut all = Vec::new();
    // SAFETY: `visit` reads the pointer as what it is, and only during this call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut all).cast()) };
    all
}

/// The path of the first loaded library whose file name starts with `start`.
fn loaded_path(start: &str) -> Option<CString> {
    objects().into_iter().find(|object| object.file_name().starts_with(start.as_bytes())).map(|object| object.path)
}

fn describe(address: *const c_void) -> Option<libc::Dl_info> {
    let mut place = std::mem::MaybeUninit::uninit();
    // SAFETY: `dladdr` takes any address, and fills `place` when it returns non-zero.
    unsafe { (libc::dladdr(address, place.as_mut_ptr()) != 0).then(|| place.assume_init()) }
}

fn is_ours(address: *const c_void) -> bool {
    let base = |address| describe(address).map(|place| place.dli_fbase);
    base(address) == base(is_ours as *const c_void)
}

fn path_at(address: *const c_void) -> Option<&'static CStr> {
    // SAFETY: the loader gave a C string. It is used at once, while the library is loaded.
    describe(address).map(|place| unsafe { CStr::from_ptr(place.dli_fname) })
}

/// The file name of the library that the loader prefers to this one for a function, if there is one.
pub(crate) fn shadowing_file(name: &CStr) -> Option<Vec<u8>> {
    path_at(symbol(libc::RTLD_DEFAULT, name)?.as_ptr()).map(|path| file_name(path).to_vec())
}

/// Whether a library is one of those that this one forwards to.
pub(crate) fn is_amds(file_name: &[u8]) -> bool {
    [HIP, ROCTX, LEGACY_ROCTX].iter().any(|start| file_name.starts_with(start.as_bytes()))
}

/// The address of a function that this library exports, even if another library shadows it.
pub(crate) fn own_symbol(name: &CStr) -> Option<usize> {
    let address = any_symbol(open(path_at(is_ours as *const c_void)?, libc::RTLD_NOLOAD)?, name)?.as_ptr();
    is_ours(address).then_some(address as usize)
}

/// The exported symbol at an address.
pub(crate) fn symbol_at(address: *const c_void) -> Option<String> {
    let place = describe(address).filter(|place| ptr::eq(place.dli_saddr, address) && !place.dli_sname.is_null())?;
    // SAFETY: the loader gave a C string, which lives as long as the library at `address`.
    Some(unsafe { CStr::from_ptr(place.dli_sname) }.to_string_lossy().into_owned())
}

/// The bytes of a C string. AMD's headers forbid null; here it reads as empty.
///
/// # Safety
/// `text` must be null, or a C string that outlives the result.
#[inline]
pub(crate) unsafe fn c_text<'text>(text: *const std::ffi::c_char) -> &'text [u8] {
    // SAFETY: the caller's promise.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}
