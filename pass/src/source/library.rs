//! Tells library internals from the user's functions. Only the name counts, so that the answer is
//! the same with and without debug information.

use std::sync::LazyLock;

use regex::Regex;

use crate::llvm::Function;

/// Namespaces and classes of the language, of HIP and of the marker headers.
const LIBRARY_SCOPES: &str = r"^(__|_[A-Z]|(amd_)?sqtt_marker_)|^(std|sqtt|core|compiler_builtins|sqtt_device|hip|hip_impl|cooperative_groups|HIP_vector_(type|base)|hip_bfloat16|dim3)$";

/// The functions that HIP's headers define at global scope.
const HIP_FUNCTIONS: &str = concat!(
    r"^(hip[A-Z]\w*|(unsafe|safe)Atomic\w+|atomic(Add|Sub|Exch|Min|Max|Inc|Dec|CAS|And|Or|Xor)(NoRet|_system)?",
    r"|make_(u?(char|short|int|long|longlong)|float|double|half)[1-4]|make_hip\w+|amd_mixed_dot",
    r"|(tex|surf)([123]D|Cubemap)\w*|h2?(sin|cos|exp|exp2|exp10|log|log2|log10|sqrt|rsqrt|rcp|ceil|floor|trunc|rint)",
    r"|malloc|free|memcpy|memset|printf|abort|clock|clock64|wall_clock64|u?l{0,2}(min|max|abs)|is(nan|inf|finite)|signbit",
    r"|(a?(sin|cos|tan)h?|atan2|(sin|cos|sincos)pi|sincos|r?(sqrt|cbrt|hypot)|exp(2|10|m1)?|log(2|10|1p|b)?|ilogb|powi?",
    r"|erf(c|cx|inv|cinv)?|[lt]gamma|[jy][01n]|cyl_bessel_i[01]|r?norm([34]d)?|normcdf(inv)?|ceil|floor|trunc|l{0,2}r(ound|int)",
    r"|nearbyint|f(abs|dim|divide|ma|max|min|mod)|frexp|ldexp|modf|nan|nextafter|remainder|remquo|scalbl?n|copysign)f?)$",
);

/// The outermost name in a C++ symbol, which for a member or lambda is that of what encloses it.
fn outermost_name(symbol: &str) -> Option<&str> {
    let rest = symbol.strip_prefix("_Z")?.trim_start_matches(['Z', 'N', 'L', 'K', 'V', 'R', 'O']);
    if rest.starts_with('S') {
        return Some("std");
    }
    let digits = rest.find(|character: char| !character.is_ascii_digit())?;
    rest[digits..].get(..rest[..digits].parse().ok()?)
}

/// Whether a marker header declares or defines it, be that ours or one of AMD's.
pub(crate) fn is_marker_header(function: Function) -> bool {
    let symbol = function.name();
    let name = outermost_name(&symbol).unwrap_or(&symbol);
    let unprefixed = name.trim_start_matches('_').trim_start_matches("amd_");
    let is_internal = name.starts_with("__sqtt") || ["sqtt", "sqtt_device"].contains(&name);
    !function.is_kernel() && (is_internal || unprefixed.starts_with("sqtt_") && unprefixed.contains("marker"))
}

pub(crate) fn is_library(function: Function) -> bool {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [LIBRARY_SCOPES, HIP_FUNCTIONS].map(|pattern| Regex::new(&format!("(?-u){pattern}")).expect("a valid pattern"))
    });
    let symbol = function.name();
    let readable = sqtt_format::demangle(&symbol);
    let qualified = readable.split(['(', '<']).find(|part| !part.is_empty()).unwrap_or_default();
    let outermost = outermost_name(&symbol).unwrap_or_else(|| qualified.split("::").next().unwrap_or_default());
    let is_hip_operator = qualified.contains("operator")
        && ["HIP_vector_type", "__HIP_", "__hip_", "__half", "hip_bfloat16"].iter().any(|name| readable.contains(name));
    // HIP's functions are all inline, so a plain definition of the same name is the user's.
    let is_hips = function.is_discardable()
        && (PATTERNS[1].is_match(outermost) || is_hip_operator && outermost_name(&symbol).is_none());
    let is_allocator = ["_Znw", "_Zna", "_Zdl", "_Zda"].iter().any(|start| symbol.starts_with(start));
    let is_anonymous_namespace = outermost.starts_with("_GLOBAL__N");
    is_hips || is_allocator || qualified.contains("::__") || PATTERNS[0].is_match(outermost) && !is_anonymous_namespace
}
