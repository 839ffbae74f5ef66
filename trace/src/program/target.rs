//! Target names, such as `gfx90a:xnack-`: reading them from a code object, and choosing among them.

use super::Cause;

/// The processor in bits 0 to 7 of a code object's `e_flags`.
#[rustfmt::skip]
const PROCESSORS: [(u8, &str); 42] = [
    (0x28, "gfx801"), (0x29, "gfx802"), (0x2a, "gfx803"), (0x2b, "gfx810"), (0x2c, "gfx900"), (0x2d, "gfx902"),
    (0x2e, "gfx904"), (0x2f, "gfx906"), (0x30, "gfx908"), (0x31, "gfx909"), (0x32, "gfx90c"), (0x3f, "gfx90a"),
    (0x4c, "gfx942"), (0x4f, "gfx950"), (0x33, "gfx1010"), (0x34, "gfx1011"), (0x35, "gfx1012"), (0x42, "gfx1013"),
    (0x36, "gfx1030"), (0x37, "gfx1031"), (0x38, "gfx1032"), (0x39, "gfx1033"), (0x3e, "gfx1034"), (0x3d, "gfx1035"),
    (0x45, "gfx1036"), (0x41, "gfx1100"), (0x46, "gfx1101"), (0x47, "gfx1102"), (0x44, "gfx1103"), (0x43, "gfx1150"),
    (0x4a, "gfx1151"), (0x55, "gfx1152"), (0x58, "gfx1153"), (0x48, "gfx1200"), (0x4e, "gfx1201"), (0x49, "gfx1250"),
    (0x51, "gfx9-generic"), (0x5f, "gfx9-4-generic"), (0x52, "gfx10-1-generic"), (0x53, "gfx10-3-generic"),
    (0x54, "gfx11-generic"), (0x59, "gfx12-generic"),
];

/// The target of a code object of version 4 or later, if its processor is known.
pub(super) fn from_flags(flags: u32) -> Option<String> {
    let (_, processor) = PROCESSORS.iter().find(|&&(code, _)| u32::from(code) == flags & 0xff)?;
    let feature = |name: &str, shift: u32| match flags >> shift & 3 {
        2 => format!(":{name}-"),
        3 => format!(":{name}+"),
        _ => String::new(),
    };
    Some(format!("{processor}{}{}", feature("sramecc", 10), feature("xnack", 8)))
}

/// The target in an ID such as `hipv4-amdgcn-amd-amdhsa--gfx942:xnack-`; none for the host or another vendor.
pub(super) fn from_offload_id(id: &str) -> Option<&str> {
    let (_, after_triple) = id.split_once("amdgcn-amd-amdhsa")?;
    after_triple.find("gfx").map(|start| &after_triple[start..])
}

/// A target without its features: `gfx90a` for `gfx90a:xnack-`.
pub fn processor(target: &str) -> &str {
    target.split_once(':').map_or(target, |(processor, _)| processor)
}

/// The targets to read. The default admits all.
#[derive(Clone, Debug, Default)]
pub struct TargetFilter(Vec<String>);

impl TargetFilter {
    /// Admits the named targets, or all if none is named. `gfx90a` also admits `gfx90a:xnack-`, but not the reverse.
    pub fn new(targets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(targets.into_iter().map(|target| target.as_ref().trim().to_ascii_lowercase()).collect())
    }

    /// Whether code for `target` is wanted.
    pub fn admits(&self, target: &str) -> bool {
        let matches = |wanted: &String| {
            processor(wanted) == processor(target)
                && wanted.split(':').all(|feature| target.split(':').any(|present| present == feature))
        };
        self.0.is_empty() || self.0.iter().any(matches)
    }

    pub(super) fn mismatch(&self, found: std::collections::BTreeSet<String>) -> Cause {
        Cause::NoSuchTarget { wanted: self.0.join(" or "), found: Vec::from_iter(found).join(", ") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_processor_admits_its_feature_variants_and_no_longer_name() {
        let admitted = |wanted: &str| {
            let targets = ["gfx90a", "gfx90a:xnack-", "gfx90a:sramecc+:xnack-", "gfx90a:xnack+", "gfx9-generic"];
            targets.map(|target| u8::from(TargetFilter::new([wanted]).admits(target)))
        };
        assert_eq!(admitted("GFX90A"), [1, 1, 1, 1, 0]);
        assert_eq!(admitted("gfx90a:xnack-"), [0, 1, 1, 0, 0]);
        assert_eq!(admitted("gfx9"), [0; 5]);
    }

    #[test]
    fn an_offload_id_keeps_the_hyphens_of_its_target() {
        assert_eq!(from_offload_id("hipv4-amdgcn-amd-amdhsa--gfx9-4-generic:xnack-"), Some("gfx9-4-generic:xnack-"));
        assert_eq!(from_offload_id("hip-amdgcn-amd-amdhsa-gfx906"), Some("gfx906"));
        assert_eq!(from_offload_id("host-x86_64-unknown-linux--"), None);
    }
}
