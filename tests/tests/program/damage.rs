//! Files that were cut short or damaged.

use std::fs;

use sqtt_tests::containers::{Method, bundle, compressed_bundle};
use sqtt_tests::{assert_has, failure};
use sqtt_trace::program::cost::KernelCost;
use sqtt_trace::program::{Listing, TargetFilter};
use tempfile::tempdir;

use crate::support::{cli, code_object, save, unit};

fn samples() -> [Vec<u8>; 4] {
    let code_object = code_object("a", "gfx942");
    let plain = bundle(&[("gfx942", &code_object)]);
    let compressed = compressed_bundle(3, Method::Zstd, plain.len(), &Method::Zstd.compress(&plain));
    [code_object, plain, compressed, fs::read(&unit("a").flag("-c").output("a.o").path).unwrap()]
}

#[test]
fn a_file_that_is_cut_short_is_an_error_that_names_it() {
    let folder = tempdir().unwrap();
    for sample in samples() {
        for length in (1..sample.len()).step_by(61).chain([sample.len() - 1]) {
            let path = save(folder.path(), "cut", &sample[..length]);
            let error = Listing::read(&path, &TargetFilter::default()).unwrap_err();
            assert!(error.place.starts_with(path.to_str().unwrap()), "{error}");
        }
    }
}

#[test]
fn changed_bytes_give_an_error_or_a_result_and_never_a_panic() {
    let (folder, filter) = (tempdir().unwrap(), TargetFilter::default());
    let mut errors = 0;
    for sample in samples() {
        // Headers lie at the start, and section tables at the end.
        for offset in (0..256).chain(sample.len() - 1024..sample.len()).step_by(3) {
            let mut changed = sample.clone();
            changed[offset..].iter_mut().take(offset % 9 + 1).for_each(|byte| *byte = 0xff);
            let path = save(folder.path(), "changed", changed);
            errors +=
                usize::from(Listing::read(&path, &filter).is_err() | KernelCost::read_all(&path, &filter).is_err());
        }
    }
    assert!(errors > 100, "only {errors} changes were noticed");
}

#[test]
fn later_versions_and_endless_nesting_are_refused_by_name() {
    let nested = (0..20).fold(code_object("a", "gfx942"), |inner, _| bundle(&[("gfx942", &inner)]));
    let cases = [
        (compressed_bundle(4, Method::Zstd, 0, b""), "version 4 of the compressed bundle"),
        (b"\x10\xff\x10\xad\x02\0\0\0".to_vec(), "version 2 of LLVM's offload binary"),
        (b"KPAK\x02\0\0\0".to_vec(), "version 2 of the kpack"),
        (nested, "more than 16 deep"),
    ];
    for (content, reason) in cases {
        assert_has(&failure(&mut cli("list-ids", &save(tempdir().unwrap().path(), "file", content))), &[reason]);
    }
}
