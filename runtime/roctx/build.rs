fn main() {
    // With a soname, a preloaded copy also serves a program that was linked to another copy.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libsqttroctx.so");
    // Threads keep a destructor in this library, so `dlclose` must not unload it.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
