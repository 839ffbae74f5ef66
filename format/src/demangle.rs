//! Readable names for C++ and Rust symbols.

/// The readable form of a kernel or function symbol, or the symbol itself if it has none.
pub fn demangle(symbol: &str) -> String {
    let symbol = symbol.strip_suffix(".kd").unwrap_or(symbol);
    // Relocatable device code gives kernels with internal linkage this suffix and a hash.
    let symbol = symbol.split_once(".intern.").map_or(symbol, |(name, _)| name);
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        return format!("{rust:#}");
    }
    // Without this test a C function named `f` would read as the type `float`.
    symbol
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok())
        .flatten()
        .unwrap_or_else(|| symbol.to_owned())
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn symbols_of_each_language_become_readable() {
        assert_eq!(demangle("_Z13heavy_computeiPf"), "heavy_compute(int, float*)");
        assert_eq!(demangle("_ZL1kPf.intern.5ab3.kd"), "k(float*)");
        assert_eq!(demangle("_ZN4blur4step17h0123456789abcdefE"), "blur::step");
        assert_eq!(demangle("f"), "f");
    }
}
