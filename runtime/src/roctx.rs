//! Finds ROCTx at run time. Defining its symbols here instead would hide every call from rocprofv3.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::LazyLock;

/// The functions of one library. Roctracer's has only the first five.
pub(crate) struct Roctx {
    pub(crate) mark: Named<()>,
    pub(crate) push: Named<c_int>,
    pub(crate) pop: extern "C" fn() -> c_int,
    pub(crate) start: Named<u64>,
    pub(crate) stop: extern "C" fn(u64),
    pub(crate) pause: Option<extern "C" fn(u64) -> c_int>,
    pub(crate) resume: Option<extern "C" fn(u64) -> c_int>,
    pub(crate) name_thread: Option<Named<c_int>>,
}

/// A function that takes a C string.
#[repr(transparent)]
pub(crate) struct Named<Result>(unsafe extern "C" fn(*const c_char) -> Result);

impl<Result> Named<Result> {
    /// A NUL in the text ends it, as it would in C.
    pub(crate) fn call(&self, text: &str) -> Result {
        const SHORT: usize = 64;
        let (mut short, long);
        let terminated = if text.len() < SHORT {
            short = [0; SHORT];
            short[..text.len()].copy_from_slice(text.as_bytes());
            &short[..]
        } else {
            long = [text.as_bytes(), &[0]].concat();
            &long
        };
        // SAFETY: the bytes end in a NUL, and ROCTx copies them before it returns.
        unsafe { self.0(terminated.as_ptr().cast()) }
    }
}

/// What the process already has comes first: that is where `record` and rocprofv3 preload theirs.
pub(crate) static ROCTX: LazyLock<Option<Roctx>> = LazyLock::new(|| {
    let open = |name: &CStr| {
        // SAFETY: `name` is a C string. The library is never closed.
        let library = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) };
        (!library.is_null()).then(|| Roctx::of(library)).flatten()
    };
    Roctx::of(libc::RTLD_DEFAULT)
        .or_else(|| open(c"librocprofiler-sdk-roctx.so.1"))
        .or_else(|| open(c"libroctx64.so.4"))
});

impl Roctx {
    fn of(library: *mut c_void) -> Option<Self> {
        // SAFETY: each field has the type that AMD's header gives the function of that name.
        unsafe {
            Some(Self {
                mark: function(library, c"roctxMarkA")?,
                push: function(library, c"roctxRangePushA")?,
                pop: function(library, c"roctxRangePop")?,
                start: function(library, c"roctxRangeStartA")?,
                stop: function(library, c"roctxRangeStop")?,
                pause: function(library, c"roctxProfilerPause"),
                resume: function(library, c"roctxProfilerResume"),
                name_thread: function(library, c"roctxNameOsThread"),
            })
        }
    }
}

/// # Safety
/// `library` must be a handle that stays open, and `Function` the pointer type of `name`.
unsafe fn function<Function>(library: *mut c_void, name: &CStr) -> Option<Function> {
    // SAFETY: the caller's promise.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr());
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    }
}
