//! Puts the table into the module, as our own section and as AMD's funcmap.

use sqtt_format::options::IdScheme;
use sqtt_format::{IdTable, Kind, TABLE_SECTION, funcmap};

use super::stable_hash;
use crate::ids::identity;
use crate::llvm::{Module, Value};

/// Two files that both count from 1 fail the link on this name.
const SHORT_IDS_SYMBOL: &str = "sqtt_ids_clash_between_files__compile_with_SQTT_IDS_set_to_hash";

pub(crate) fn embed(module: &Module, table: &IdTable, scheme: IdScheme, sends_words: bool) {
    module.add_unloaded_bytes(TABLE_SECTION, &table.to_section());
    let whole_text = || funcmap::write(table) + "\0";
    if !sends_words {
        // A loaded section would move the constants that the code addresses.
        module.add_unloaded_bytes(funcmap::SECTION, whole_text().as_bytes());
    } else if scheme == IdScheme::Hash {
        module.keep(&shared_rows(module, table));
    } else {
        let is_whole = crate::settings::is_whole_program();
        let name = if is_whole { ".sqtt_func_id_map" } else { SHORT_IDS_SYMBOL };
        let global = module.add_bytes(name, funcmap::SECTION, whole_text().as_bytes());
        if !is_whole {
            module.share_with_linker(global, None);
        }
        module.keep(&[global]);
    }
}

/// One global for each row, named after what it claims and grouped by what it means. The linker
/// keeps one row for a marker that several files have, and fails if two markers claim one ID.
fn shared_rows(module: &Module, table: &IdTable) -> Vec<Value> {
    let share = |claim: &str, meaning: &str, rows: &str| {
        let global = module.add_bytes(claim, funcmap::SECTION, format!("{rows}\0").as_bytes());
        module.share_with_linker(global, Some(&format!("{claim}.{:016x}", stable_hash(meaning.as_bytes()))));
        global
    };
    let clock = table.clock.map(funcmap::clock_row).unwrap_or_default();
    let mut globals = vec![share("sqtt_files_must_agree_on_SQTT_SHADER_CLOCK_BITS_and_SHIFT", &clock, &clock)];
    let wave_size = table.wave_size.map(funcmap::wave_size_row);
    globals.extend(wave_size.map(|row| share("sqtt_address_traces_must_agree_on_the_wave_size", &row, &row)));
    for marker in &table.markers {
        if let (Some(id), Some(rows)) = (marker.id, funcmap::id_rows(marker)) {
            globals.push(share(&format!("sqtt_marker_id_{id}_must_stand_for_one_marker"), &identity(marker), &rows));
        }
        if let (Kind::Kernel, Some(symbol)) = (marker.kind, &marker.symbol) {
            globals.push(share(&format!("sqtt_kernel_row.{symbol}"), symbol, &funcmap::kernel_row(marker)));
        }
    }
    globals
}
