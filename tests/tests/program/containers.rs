//! Every kind of file that holds device code.

use std::fs;
use std::path::Path;

use serde_json::json;
use sqtt_tests::containers::{Method, bundle, compressed_bundle};
use sqtt_tests::{Artifact, assert_has, failure, llvm_tool, output};
use tempfile::tempdir;

use crate::support::{cli, code_object, save, scopes, unit, with_host_side};

const A: &str = "gfx1100:a gfx942:a";
const A_AND_B: &str = "gfx1100:a gfx1100:b gfx942:a gfx942:b";

fn object(name: &str, flags: &[&str]) -> Artifact {
    unit(name).flag("-c").flags(flags).output(&format!("{name}.o"))
}

#[test]
fn each_product_of_the_compiler_is_recognised_whatever_its_name() {
    let builds: [&[&str]; 7] = [
        &["-c"],
        &["-shared", "-s", "--offload-compress"],
        &["-shared", "--offload-new-driver"],
        &["-shared", "-fgpu-rdc"],
        &["-shared", "-fgpu-rdc", "--offload-new-driver"],
        &["--emit-static-lib", "-fgpu-rdc"],
        &["--offload-device-only", "-c"],
    ];
    for flags in builds {
        assert_eq!(scopes(&unit("a").flags(flags).output("misleading.json").path, &[]), A, "{flags:?}");
    }
    let version_2 = unit("a").flags(&["-c", "--offload-compress"]).env("COMPRESSED_BUNDLE_FORMAT_VERSION", "2");
    assert_eq!(scopes(&version_2.output("a.o").path, &[]), A);
}

#[test]
fn plain_and_compressed_objects_mix_in_libraries_and_archives() {
    let (plain, a, b) = (object("a", &[]), object("a", &["--offload-compress"]), object("b", &["--offload-compress"]));
    let folder = tempdir().unwrap();
    let notes = save(folder.path(), "notes.txt", "no object");
    for (index, first) in [&plain, &a].into_iter().enumerate() {
        let [library, archive, thin] = ["so", "a", "thin"].map(|kind| folder.path().join(format!("{index}.{kind}")));
        output(llvm_tool("clang++").arg("-shared").args([&first.path, &b.path]).arg("-o").arg(&library));
        output(llvm_tool("llvm-ar").arg("rc").args([&archive, &first.path, &notes, &b.path]));
        output(llvm_tool("llvm-ar").args(["rc", "--thin"]).args([&thin, &first.path, &b.path]));
        for path in [library, archive, thin] {
            assert_eq!(scopes(&path, &[]), A_AND_B, "{}", path.display());
        }
    }
}

#[test]
fn bitcode_says_to_pass_the_linked_program() {
    for flags in [&["-fgpu-rdc"][..], &["-fgpu-rdc", "--offload-new-driver"]] {
        assert_has(&failure(&mut cli("list-ids", &object("a", flags).path)), &["a.o", "bitcode", "linked program"]);
    }
}

#[test]
fn every_version_and_method_of_compression_reads_in_a_row() {
    let plain = bundle(&[("gfx942", &code_object("a", "gfx942"))]);
    let mut row = Vec::new();
    for (version, method) in
        [1, 2, 3].into_iter().flat_map(|version| [(version, Method::Zlib), (version, Method::Zstd)])
    {
        row.extend(compressed_bundle(version, method, plain.len(), &method.compress(&plain)));
    }
    row.extend([&[0; 5][..], &plain, &[0]].concat());
    assert_eq!(scopes(&save(tempdir().unwrap().path(), "row", row.repeat(10)), &[]), ["gfx942:a"; 70].join(" "));
}

#[test]
fn a_magic_inside_a_bundle_does_not_start_another() {
    let source = r#"__device__ char decoy[] = "__CLANG_OFFLOAD_BUNDLE__\1\0\0\0\0\0\0\0CCOB";
        KERNEL k(char* out) { SQTT_SCOPE("a"); *out = decoy[threadIdx.x]; }"#;
    let plain =
        fs::read(&with_host_side(source).marked().flags(&["--offload-device-only", "-c"]).output("a").path).unwrap();
    let skippable_frame = b"\x50\x2a\x4d\x18\x08\0\0\0CCOB\x03\0\x01\0";
    let stream = [&skippable_frame[..], &Method::Zstd.compress(&plain)].concat();
    let row = [compressed_bundle(3, Method::Zstd, plain.len(), &stream), plain].concat();
    assert_eq!(scopes(&save(tempdir().unwrap().path(), "row", row), &[]), "gfx942:a gfx942:a");
}

#[test]
fn a_target_that_was_not_asked_for_is_not_unpacked() {
    let plain = bundle(&[("gfx942", &code_object("a", "gfx942")), ("gfx1100", &vec![7; 1 << 20])]);
    let (start, rest) = plain.split_at(1 << 19);
    let stream = [Method::Zstd.compress(start), vec![0xff; rest.len()]].concat();
    let folder = tempdir().unwrap();
    let path = save(folder.path(), "bundle", compressed_bundle(3, Method::Zstd, plain.len(), &stream));
    assert_eq!(scopes(&path, &["--target", "gfx942"]), "gfx942:a");
    assert_has(&failure(&mut cli("list-ids", &path)), &["cannot unpack"]);
    assert_has(&failure(cli("list-ids", &path).args(["-t", "gfx90a"])), &["nothing for gfx90a", "gfx1100, gfx942"]);
}

#[test]
fn the_target_has_the_features_of_the_code_object() {
    let targets = ["gfx90a:sramecc+:xnack-", "gfx90a:sramecc+:xnack+", "gfx11-generic"];
    let object = unit("a").targets(&targets).flags(&["-c", "-mcode-object-version=6"]).output("a.o");
    assert_eq!(scopes(&object.path, &[]), "gfx11-generic:a gfx90a:sramecc+:xnack+:a gfx90a:sramecc+:xnack-:a");
    assert_eq!(scopes(&object.path, &["--target", "gfx90a:xnack-"]), "gfx90a:sramecc+:xnack-:a");
}

/// An archive for one target, with a code object of `libapp.so` and one of another library.
fn save_kpack(folder: &Path, target: &str, compress: bool) {
    let (mut data, mut blobs, mut toc) = (2u32.to_le_bytes().to_vec(), Vec::new(), json!({}));
    for (ordinal, (owner, scope)) in [("lib/libapp.so#0", "a"), ("lib/libapp.so.other#0", "b")].into_iter().enumerate()
    {
        let plain = code_object(scope, target);
        toc[owner] = json!({ target: { "ordinal": ordinal, "original_size": plain.len() } });
        let stored = if compress { Method::Zstd.compress(&plain) } else { plain };
        data.extend((stored.len() as u32).to_le_bytes());
        blobs.push(json!({ "offset": 64 + data.len(), "size": stored.len() }));
        data.extend(stored);
    }
    let contents = match compress {
        true => json!({ "toc": toc, "compression_scheme": "zstd-per-kernel", "zstd_offset": 64 }),
        false => json!({ "toc": toc, "compression_scheme": "none", "blobs": blobs }),
    };
    let header = [&b"KPAK\x01\0\0\0"[..], &(64 + data.len() as u64).to_le_bytes(), &[0; 48]].concat();
    save(folder, &format!(".kpack/app_{target}.kpack"), [header, data, rmp_serde::to_vec(&contents).unwrap()].concat());
}

#[test]
fn a_split_library_leads_to_its_own_entries_of_each_kpack_archive() {
    let folder = tempdir().unwrap();
    let reference = json!({ "kernel_name": "lib/libapp.so", "kpack_search_paths": ["../.kpack/app_@GFXARCH@.kpack"] });
    save(folder.path(), "reference", rmp_serde::to_vec(&reference).unwrap());
    let library = save(folder.path(), "lib/libapp.so", "");
    let arguments = ["--add-section=.rocm_kpack_ref=reference", "/bin/true", "lib/libapp.so"];
    output(llvm_tool("llvm-objcopy").args(arguments).current_dir(folder.path()));
    assert_has(&failure(&mut cli("list-ids", &library)), &["kpack archive", "app_@GFXARCH@.kpack"]);

    save_kpack(folder.path(), "gfx942", true);
    save_kpack(folder.path(), "gfx1100", false);
    assert_eq!(scopes(&library, &[]), A);
    assert_eq!(scopes(&folder.path().join(".kpack/app_gfx942.kpack"), &[]), "gfx942:a gfx942:b");
}
