//! Tests whether machine code can be the instruction that a capture names, from gfx9 to gfx12.
//!
//! One test lets many instructions through, but the code of another build fails some among a kernel's.

/// The top six bits that a group of mnemonics has in some family. The first row that fits counts.
const ENCODINGS: [(&[&str], &[u32]); 4] = [
    (&["s_load_", "s_buffer_load_"], &[0x30, 0x3D]),
    (&["ds_"], &[0x36, 0x33]),
    (&["global_", "flat_", "scratch_"], &[0x37, 0x3B]),
    (&["buffer_"], &[0x38, 0x31]),
];
/// The top nine bits of a scalar instruction with only a constant.
const SOPP: u32 = 0x17F;
const SOPP_WITH_NUMBER: [&str; 5] = ["s_branch", "s_cbranch_scc", "s_cbranch_vcc", "s_cbranch_exec", "s_nop"];
const OTHER_SOPP: [&str; 5] = ["s_endpgm", "s_waitcnt", "s_barrier", "s_delay_alu", "s_clause"];
/// The first source of a short vector instruction, when the next word holds it.
const LITERAL: u32 = 0xFF;

fn fits_short_vector(mnemonic: &str, operands: &str, word: u32, next: Option<u32>) -> bool {
    let first = operands.split([',', ':']).next().unwrap_or_default();
    let register = first.strip_prefix('v').and_then(|number| number.trim_start_matches('[').parse::<u32>().ok());
    let writes_it = mnemonic.starts_with("v_cmp") || register.is_none_or(|it| it & 0xFF == word >> 17 & 0xFF);
    let is_whole_word = ["f32_e32", "u32_e32", "i32_e32", "b32_e32"].iter().any(|end| mnemonic.ends_with(end));
    let has_literal = word & 0x1FF == LITERAL && is_whole_word && operands.contains(" 0x");
    word >> 31 == 0 && writes_it && (!has_literal || next.is_some_and(|it| operands.contains(&format!("{it:#x}"))))
}

/// `code` starts at the instruction. Text that is not understood fits anything.
pub(super) fn fits(text: &str, code: &[u8]) -> bool {
    let mut words = code.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
    let Some(word) = words.next() else { return false };
    let (mnemonic, operands) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
    let is_one_of = |starts: &[&str]| starts.iter().any(|start| mnemonic.starts_with(start));
    match ENCODINGS.iter().find(|(starts, _)| is_one_of(starts)) {
        Some((_, encodings)) => encodings.contains(&(word >> 26)),
        None if is_one_of(&SOPP_WITH_NUMBER) => {
            word >> 23 == SOPP && operands.trim().parse::<i32>().ok().is_none_or(|number| number as u16 == word as u16)
        }
        None if OTHER_SOPP.contains(&mnemonic) => word >> 23 == SOPP,
        None if is_one_of(&["s_"]) => word >> 30 == 0b10 || ENCODINGS[0].1.contains(&(word >> 26)),
        None if is_one_of(&["v_"]) && mnemonic.ends_with("_e32") && !is_one_of(&["v_interp"]) => {
            fits_short_vector(mnemonic, operands, word, words.next())
        }
        None if is_one_of(&["v_"]) => word >> 31 == 0 || (0x32..=0x35).contains(&(word >> 26)),
        None => true,
    }
}
