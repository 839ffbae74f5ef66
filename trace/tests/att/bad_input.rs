//! Truncated, zero-filled and corrupt traces.

use fastrand::Rng;
use sqtt_trace::att::*;

use crate::collect::{Event, HERE, events, waves, word};
use crate::round_trip::random_trace;

#[test]
fn what_is_no_trace_is_refused_with_its_own_cause() {
    let refusal = |bytes: &[u8]| Trace::from_bytes(bytes).err().unwrap();
    assert!(matches!(refusal(b""), Error::TooShort(0)));
    assert!(matches!(refusal(&[0x11, 0x80, 0x1f]), Error::TooShort(3)));
    assert!(matches!(refusal(&[0; 4096]), Error::Zeros));
    for other in [&b"\x7fELF\x02\x01\x01\x40"[..], b"{\n  \"code\": null }", b"\x89PNG\r\n\x1a\n"] {
        assert!(matches!(refusal(other), Error::UnknownHeader(_)));
    }
}

#[test]
fn a_truncated_trace_gives_a_prefix_of_its_events() {
    let value = |event: &Event| if let Event::Data(data) = event { Some(data.value) } else { None };
    for family in Family::ALL {
        let (bytes, whole) = random_trace(family, 1, 6000);
        let whole: Vec<_> = whole.iter().filter_map(value).collect();
        let mut known = 0;
        for length in (8..200).chain(24_560..24_600).chain([bytes.len()]) {
            let (found, summary) = events(&bytes[..length]);
            let found: Vec<_> = found.iter().filter_map(value).collect();
            assert!(
                whole.starts_with(&found) && found.len() >= known && summary.damage.is_none(),
                "{family:?} {length}"
            );
            known = found.len();
        }
        assert_eq!(known, whole.len());
    }
}

#[test]
fn zeros_are_damage_where_they_replace_data_and_padding_elsewhere() {
    for family in Family::ALL {
        let with_zeros = |before: &dyn Fn(&mut Writer), after: &dyn Fn(&mut Writer)| {
            let (mut writer, mut bytes) = (Writer::new(family, HERE), Vec::new());
            before(&mut writer);
            writer.flush(&mut bytes).unwrap();
            bytes.resize(bytes.len() + (1 << 20), 0);
            after(&mut writer);
            bytes.extend(writer.finish());
            events(&bytes).1
        };
        let start = |writer: &mut Writer| writer.wave_start(0, HERE);
        let end = |writer: &mut Writer| writer.wave_end(0, HERE);
        // Two ends fill whole bytes in every family.
        let two_waves = |writer: &mut Writer| [start, end, start, end].iter().for_each(|event| event(writer));
        assert!(with_zeros(&|_| {}, &|_| {}).damage.unwrap().cause.contains("nearly all zeros"));
        assert!(with_zeros(&start, &end).damage.unwrap().cause.contains("running waves"));
        assert_eq!(with_zeros(&start, &|_| {}).waves_cut_off, 1);
        let padded = with_zeros(&two_waves, &two_waves);
        assert!(padded.is_complete() && padded.waves_ended == 4, "{family:?}: {padded:?}");
    }
}

#[test]
fn decoding_stops_at_a_token_that_cannot_be() {
    for (family, bad) in [(Family::Gfx9, [0x06, 0x3c]), (Family::Gfx11, [0x41, 0]), (Family::Gfx12, [0x26, 0])] {
        let (mut writer, mut bytes) = (Writer::new(family, HERE), Vec::new());
        writer.wave_start(0, HERE);
        writer.flush(&mut bytes).unwrap();
        bytes.extend(bad);
        writer.shader_data(word(8, HERE, 6));
        bytes.extend(writer.finish());
        let (waves, summary) = waves(&bytes);
        assert_eq!((summary.damage.unwrap().offset, summary.records), (12, 0));
        assert_eq!(waves[0].end, Some((0, Ending::CutOff)));
    }
}

#[test]
fn whatever_bytes_are_flipped_the_cycles_of_a_wave_stay_within_its_life() {
    let mut rng = Rng::with_seed(5);
    for family in Family::ALL {
        let (sound, _) = random_trace(family, 2, 8000);
        for _ in 0..100 {
            let mut bytes = sound.clone();
            for _ in 0..rng.usize(1..20) {
                bytes[rng.usize(8..sound.len())] = rng.u8(..);
            }
            let (waves, summary) = waves(&bytes);
            assert_eq!(waves.len() as u64, summary.waves_started);
            for wave in waves.iter().filter(|wave| wave.cycles.is_some()) {
                assert_eq!(wave.cycles.unwrap().total(), wave.end.unwrap().0 - wave.start.time);
                assert!(wave.at_words.iter().chain(&wave.cycles).map(Cycles::total).is_sorted());
            }
        }
    }
}
