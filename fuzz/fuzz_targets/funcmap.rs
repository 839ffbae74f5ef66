//! Any bytes as either section of marker IDs. What was read must survive being written.

#![no_main]

use sqtt_format::{IdTable, funcmap};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = IdTable::from_section(bytes);
    let (table, _) = funcmap::parse(bytes);
    let (again, _) = funcmap::parse(funcmap::write(&table).as_bytes());
    let framing = |table: &IdTable| {
        let ids = table.markers.iter().filter_map(|marker| Some((marker.id?, marker.payload_words)));
        (table.clock, table.wave_size, ids.collect::<Vec<_>>())
    };
    assert_eq!(framing(&again), framing(&table));
});
