//! `SQTT_TRACE_ADDRESSES`: the words that a wave sends, beside the addresses that it really used.

use sqtt_format::Kind;
use sqtt_tests::interpreter::Space;
use sqtt_tests::{Event, Stream};

use crate::support::*;

fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// Each active lane and its address, by AMD's record layouts.
fn lanes(event: &Event, size: usize) -> Vec<(usize, u64)> {
    let (name, fields) = (event.marker.name.trim_start_matches("addr_trace_"), &event.payload[2..]);
    let in_buffer =
        |lane: usize| join(fields[0], fields[1] & 0xFFFF) + u64::from(fields[2]) + u64::from(fields[3 + lane]);
    let (length, address): (usize, &dyn Fn(usize) -> u64) = match name.split('_').next() {
        Some("lds" | "ds") => (size, &|lane| fields[lane].into()),
        Some("buffer") => (3 + size, &in_buffer),
        Some("struct") => {
            (3 + 2 * size, &|lane| in_buffer(lane) + u64::from(fields[3 + size + lane] * (fields[1] >> 16 & 0x3FFF)))
        }
        _ => (2 * size, &|lane| join(fields[2 * lane], fields[2 * lane + 1])),
    };
    assert_eq!(fields.len(), length, "{name}");
    let exec = join(event.payload[0], event.payload[1]);
    (0..64).filter(|lane| exec >> lane & 1 == 1).map(|lane| (lane, address(lane))).collect()
}

/// Checks that every wave's records are exactly its vector accesses in the traced spaces, each sent before its
/// access. Returns the names of the first wave's records.
#[track_caller]
pub fn checked_names(traced: &Traced) -> Vec<String> {
    let option = &traced.table.options["SQTT_TRACE_ADDRESSES"];
    let is_traced = |space| {
        [(Space::Global, "memory"), (Space::Lds, "lds")].iter().any(|pair| pair.0 == space && option.contains(pair.1))
    };
    for wave in &traced.run.waves {
        let stream = Stream::read(wave, &traced.table);
        let records: Vec<_> = stream.events.iter().filter(|event| event.marker.kind == Kind::Address).collect();
        let accesses: Vec<_> = wave.accesses.iter().filter(|access| is_traced(access.space)).collect();
        assert_eq!(records.len(), accesses.len(), "{}: {stream}", traced.label);
        for (record, access) in records.iter().zip(accesses) {
            assert_eq!(
                lanes(record, traced.run.wave_size as usize),
                access.lanes,
                "{}: {}",
                traced.label,
                record.marker.name
            );
            assert!(record.step < access.step, "{}: {} comes too late", traced.label, record.marker.name);
        }
    }
    let stream = traced.stream();
    stream
        .events
        .iter()
        .filter(|event| event.marker.kind == Kind::Address)
        .map(|event| event.marker.name.clone())
        .collect()
}

#[track_caller]
fn assert_records(functions: &str, body: &str, spaces: &str, expected: &str) {
    let expected: Vec<_> = expected.split(' ').map(|name| format!("addr_trace_{name}")).collect();
    for traced in everywhere(&program(functions, body).env("SQTT_TRACE_ADDRESSES", spaces)) {
        assert_eq!(checked_names(&traced), expected, "{}", traced.label);
        assert_eq!(traced.table.wave_size, Some(traced.run.wave_size));
    }
}

const BOTH_SPACES: &str = r#"__shared__ int lds[128];
    int v = in[t * 3 + 1] + in[n];
    lds[2 * t] = v;
    __syncthreads();
    if (t % 3 == 1) {
        v = lds[2 * (63 - t)];
        v += __atomic_fetch_add(&lds[2 * t], v, __ATOMIC_RELAXED) * 0;
        __atomic_fetch_add(&out[64 + t / 2], 1, __ATOMIC_RELAXED);
    }
    if (v < 0) row(3) = 1;
    out[63 - t] = t;"#;

#[test]
fn global_addresses_are_those_that_the_lanes_used() {
    assert_records("", BOTH_SPACES, "memory", "load atomic store");
}

#[test]
fn lds_addresses_are_those_that_the_lanes_used() {
    assert_records("", BOTH_SPACES, "lds", "lds_store lds_load lds_atomic");
}

#[test]
fn both_spaces_can_be_traced_at_once() {
    assert_records("", BOTH_SPACES, "lds,memory", "load lds_store lds_load lds_atomic atomic store");
}

#[test]
fn addresses_are_traced_in_a_loop_and_in_a_called_function() {
    let function = "NOINLINE void put(int* to, int v) { *to = v; }";
    assert_records(function, "for (int i = 0; i < t % 3; i++) put(&row(i), i);", "memory", "store store");
}

#[test]
fn buffer_addresses_follow_from_the_descriptor_and_the_offsets() {
    let intrinsics = r#"using Resource = __amdgpu_buffer_rsrc_t;
        using Words = int __attribute__((ext_vector_type(4)));
        __device__ int by_words(Words, int, int, int) __asm("llvm.amdgcn.raw.buffer.load.i32");
        __device__ int add(int, Resource, int, int, int) __asm("llvm.amdgcn.raw.ptr.buffer.atomic.add.i32");
        __device__ int get_at(Resource, int, int, int, int) __asm("llvm.amdgcn.struct.ptr.buffer.load.i32");
        __device__ void put_at(int, Resource, int, int, int, int) __asm("llvm.amdgcn.struct.ptr.buffer.store.i32");
        __device__ int add_at(int, Resource, int, int, int, int) __asm("llvm.amdgcn.struct.ptr.buffer.atomic.add.i32");"#;
    let body = r#"Resource raw = __builtin_amdgcn_make_buffer_rsrc(out, 0, 4096, 0x20000);
        Resource records = __builtin_amdgcn_make_buffer_rsrc(out + 512, 16, 64, 0x20000);
        int v = by_words(Words{int(long(in)), int(long(in) >> 32), 1024, 0x20000}, 8 * t + 4, 4 * n, 0);
        if (t % 4 == 0) return;
        v += __builtin_amdgcn_raw_buffer_load_b32(raw, 4 * t, 1024, 0);
        __builtin_amdgcn_raw_buffer_store_b32(v, raw, 4 * t + 8, 4 * n, 0);
        v += add(v, raw, 4 * t, 512, 0);
        v += get_at(records, t, 4, 0, 0);
        put_at(v, records, t, 4 * (t & 1), 4, 0);
        add_at(v, records, t, 12, 0, 0);"#;
    let expected = "buffer_load buffer_load buffer_store buffer_atomic struct_buffer_load struct_buffer_store struct_buffer_atomic";
    assert_records(intrinsics, body, "memory", expected);
}

#[test]
fn a_permute_sends_its_index_operand() {
    let body = "row(0) = __builtin_amdgcn_ds_permute(4 * (t ^ 2), __builtin_amdgcn_ds_bpermute(4 * (t ^ 1), t));";
    for traced in everywhere(&kernel(body).env("SQTT_TRACE_ADDRESSES", "lds")) {
        assert_eq!(traced.story(), "k{ addr_trace_ds_bpermute addr_trace_ds_permute }");
        let size = traced.run.wave_size as usize;
        for flipped in [1, 2] {
            let expected: Vec<_> = (0..size).map(|lane| (lane, 4 * (lane ^ flipped) as u64)).collect();
            assert_eq!(lanes(&traced.stream().events[flipped], size), expected, "{}", traced.label);
        }
    }
}

#[test]
fn an_address_row_has_its_inlining_chain() {
    let build = program("__device__ void put(int* to) {\n*to = 1; }\n", "put(&row(0));");
    let table = traced(&build.flag("-gline-tables-only").env("SQTT_TRACE_ADDRESSES", "memory")).table;
    let location = row(&table, "addr_trace_store").location.clone().unwrap();
    let lines: Vec<_> = location.split(" -> ").map(|place| place.rsplit('/').next().unwrap()).collect();
    assert_eq!(lines, ["test.hip:2", "test.hip:3"]);
}
