//! Streams put together bit by bit, so that a fault which the writer shares with the decoder shows.

use sqtt_trace::att::*;

use crate::collect::{Event, HERE, events, waves, word};

const GFX9: (u64, u32) = (0x1f_8011, 64);
const GFX10: (u64, u32) = (0x091, 64);
const GFX11: (u64, u32) = (0x191, 64);
const GFX12: (u64, u32) = (0x211, 64);

/// Packs tokens, each given with its length in bits.
fn stream(tokens: &[(u64, u32)]) -> Vec<u8> {
    let nibbles: Vec<u8> =
        tokens.iter().flat_map(|&(bits, length)| (0..length / 4).map(move |n| (bits >> (4 * n)) as u8 & 15)).collect();
    nibbles.chunks(2).map(|pair| pair[0] | pair.get(1).unwrap_or(&0) << 4).collect()
}

#[test]
fn word_tokens_have_the_layout_of_each_family() {
    let (long, short) = (word(1, HERE, 0x16), ShaderData { short: true, ..word(1, HERE, 0x16) });
    assert_eq!(events(&stream(&[GFX9, (0x16_8c5c, 48)])).0, [Event::Data(word(4, HERE, 0x16))]);
    for tokens in [
        [GFX10, (0x161_8c26, 52), (0x161_8c16, 28)],
        [GFX11, (0x161_8c26, 52), (0x161_8c16, 28)],
        [GFX12, (0x586_3086, 56), (0x586_3046, 32)],
    ] {
        assert_eq!(events(&stream(&tokens)).0, [long, short].map(Event::Data));
    }
}

#[test]
fn lane_masks_and_words_of_the_trap_handler_are_no_markers() {
    assert_eq!(events(&stream(&[GFX11, (0x810_4036, 28), (0x161_cc26, 52)])).0, []);
    assert_eq!(events(&stream(&[GFX12, (0x586_3086 | 1 << 54, 56), (0x586_3046 | 2 << 30, 32)])).0, []);
    assert_eq!(events(&stream(&[GFX10, (0x810_4036, 28)])).0.len(), 1);
}

#[test]
fn the_extra_byte_of_an_extended_wave_start_is_skipped() {
    let start = (0x1c | 2 << 8 | 1 << 10 | 3 << 15 | 1 << 32, 40);
    let found = events(&stream(&[GFX12, start, (0xc9, 8), (0, 4), (0x586_3086, 56), (0x0b, 12), (0x586_3086, 56)])).0;
    assert_eq!(found, [Event::Start(0, HERE), Event::Data(word(1, HERE, 0x16)), Event::Data(word(3, HERE, 0x16))]);
}

#[test]
fn a_gfx9_reset_takes_the_time_of_the_timestamp_after_it() {
    let (reset, timestamp, start) = ((1 << 13, 16), |value: u64| (value << 16 | 0x11, 64), (0x8c43, 32));
    let mut tokens = vec![GFX9, (25 << 4, 16), reset, timestamp(5000), reset, start];
    tokens.extend([(0x7, 16); 30_000]);
    tokens.extend([timestamp(1_005_000), (0x8c56, 16)]);
    assert_eq!(events(&stream(&tokens)).0, [Event::Start(1_000_096, HERE), Event::End(1_000_100, HERE)]);
}

#[test]
fn a_wave_that_is_switched_out_keeps_its_words() {
    let gfx9_start = |count: u64| (0x8c53 | count << 22, 32);
    let gfx11_start = |count: u64| (0x2c | 2 << 8 | 1 << 10 | 3 << 13 | count << 25, 32);
    let gfx9 = ([GFX9, (6 << 13, 16)], [1, 65, 65].map(gfx9_start), (0x8c56, 16), (0x8c5c, 16, 48));
    let gfx11 = ([GFX11, (0, 4)], [1, 66, 68].map(gfx11_start), (0x1_8c35, 20), (0x1_8c26, 20, 52));
    for ([header, notice], [start, save, restore], end, (data, shift, length)) in [gfx9, gfx11] {
        let data = |value: u64| (data | value << shift, length);
        let tokens = [header, start, data(1), notice, save, end, start, data(2), end, restore, data(3), end];
        let (waves, summary) = waves(&stream(&tokens));
        let values: Vec<Vec<_>> = waves.iter().map(|wave| wave.words.iter().map(|word| word.1).collect()).collect();
        assert_eq!(values, [vec![1, 3], vec![2]]);
        assert!(summary.is_complete() && summary.waves_started == 2 && summary.waves_ended == 2);
    }
}

#[test]
fn a_gfx9_replay_lengthens_the_access_that_faulted() {
    let (start, end, pause) = ((0x43, 32), (0x46, 16), (10 << 4, 16));
    let (issue, inst) = ((0x20d, 32), |op: u64| (0xa | op << 11, 16));
    let (waves, _) = waves(&stream(&[GFX9, start, issue, inst(14), pause, issue, inst(24), end]));
    let found: Vec<_> = waves[0].instructions.iter().map(|it| (it.category, it.stall, it.duration)).collect();
    assert_eq!(found, [(Category::Flat, 40, 44)]);
}
