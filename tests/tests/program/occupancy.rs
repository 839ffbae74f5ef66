//! The occupancy figure against the compiler's own.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use sqtt_tests::{Build, TARGETS};

use crate::support::{cli, json};

/// Kernels on both sides of the steps of every limit.
fn source(has_agprs: bool) -> String {
    let mut kernels = Vec::new();
    let using = |registers: String| (String::new(), format!(r#"asm volatile("" ::: {registers});"#));
    kernels.extend(
        (4..=256).step_by(4).flat_map(|step| [step - 1, step.min(255)]).map(|last| using(format!("\"v{last}\""))),
    );
    kernels.extend((72..=101).map(|last| using(format!("\"s{last}\""))));
    if has_agprs {
        kernels.extend([(40, 29), (3, 100), (200, 200)].map(|(v, a)| using(format!("\"v{v}\", \"a{a}\""))));
    }
    for threads in [32, 64, 96, 192, 256, 448, 704, 1024] {
        for bytes in [4, 1500, 3000, 4100, 9000, 16384, 20000, 33000, 65536] {
            let body = format!("__shared__ volatile char lds[{bytes}]; lds[threadIdx.x] = 1;");
            kernels.push((format!("__launch_bounds__({threads})"), body));
        }
    }
    kernels.extend(
        (1..=7).map(|most| {
            (format!("__launch_bounds__(64) __attribute__((amdgpu_waves_per_eu(1, {most})))"), String::new())
        }),
    );
    let define = |(index, (attributes, body)): (usize, &(String, String))| {
        // Without a bound, the compiler keeps registers back for workgroups of 1024.
        let attributes = if attributes.is_empty() { "__launch_bounds__(64)" } else { attributes };
        format!("KERNEL {attributes} k{index}() {{ {body} }}\n")
    };
    kernels.iter().enumerate().map(define).collect()
}

fn check(target: &str, flags: &[&str]) {
    let has_agprs = ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx9-4-generic"].contains(&target);
    let only_device = ["--cuda-device-only", "--no-gpu-bundle-output", "-c", "-mcode-object-version=6", "-O1"];
    let build = Build::bare(&source(has_agprs)).target(target).flags(&only_device).flags(flags);
    let object = build.flag("-Rpass-analysis=kernel-resource-usage").output("kernels.co");
    let remark = Regex::new(r"(?s)Function Name: (\w+).*?Occupancy \[waves/SIMD\]: (\d+)").unwrap();
    let expected: BTreeMap<String, u64> =
        remark.captures_iter(&object.diagnostics).map(|found| (found[1].into(), found[2].parse().unwrap())).collect();
    assert!(BTreeSet::from_iter(expected.values()).len() >= 7, "{target}: the kernels should span many occupancies");

    let document = json(&mut cli("cost", &object.path));
    let kernels = document["kernels"].as_array().unwrap();
    assert_eq!((kernels.len(), &kernels[0]["target"]), (expected.len(), &target.into()));
    let wrong = kernels.iter().filter_map(|kernel| {
        let waves = expected[kernel["symbol"].as_str().unwrap()];
        (kernel["occupancy"] != waves).then(|| format!("the compiler says {waves}: {kernel}\n"))
    });
    let wrong = String::from_iter(wrong);
    assert!(wrong.is_empty(), "{target} {flags:?}\n{wrong}");
}

#[test]
fn it_equals_the_compilers_on_every_supported_target() {
    TARGETS.into_iter().for_each(|target| check(target, &[]));
    check("gfx1100", &["-mwavefrontsize64"]);
    check("gfx1030", &["-mcumode"]);
}

#[test]
#[ignore = "compiles for thirty more processors"]
fn it_equals_the_compilers_on_every_other_processor_with_a_model() {
    let gfx9 = "900 902 904 906 908 909 90c 9-generic 9-4-generic";
    let gfx10 = "1010 1011 1012 1013 10-1-generic 1031 1032 1033 1034 1035 1036 10-3-generic";
    let gfx11 = "1101 1102 1103 1150 1151 1152 1153 11-generic 12-generic";
    [gfx9, gfx10, gfx11].join(" ").split(' ').for_each(|number| check(&format!("gfx{number}"), &[]));
    for target in ["gfx1010", "gfx1030", "gfx1102", "gfx1201"] {
        check(target, &["-mwavefrontsize64"]);
        check(target, &["-mcumode"]);
    }
}
