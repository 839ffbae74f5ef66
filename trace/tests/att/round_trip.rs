//! What the writer writes, the decoder reads.

use fastrand::Rng;
use sqtt_trace::att::*;

use crate::collect::{Event, HERE, events, waves, word};

/// A stream of many windows, with gaps from none to billions of cycles.
pub fn random_trace(family: Family, seed: u64, count: usize) -> (Vec<u8>, Vec<Event>) {
    let mut rng = Rng::with_seed(seed);
    let (mut writer, mut expected) = (Writer::new(family, HERE), Vec::new());
    let (mut time, mut flushed) = (0, Vec::new());
    for _ in 0..count {
        let gap_bits = rng.choice([0, 1, 1, 2, 2, 3, 5, 9, 13, 38]).unwrap();
        time += rng.u64(..1 << gap_bits) * if family == Family::Gfx9 { 4 } else { 1 } % (1 << 30);
        let array = if family == Family::Gfx9 { 0 } else { rng.u8(..2) << 7 };
        let anywhere = Location { cu: rng.u8(..8) | array, simd: rng.u8(..4), slot: rng.u8(..10) };
        let location = if rng.bool() { anywhere } else { Location { slot: anywhere.slot, ..HERE } };
        let short = family != Family::Gfx9 && rng.bool();
        let value = rng.u32(..) >> if short { 24 } else { 0 };
        let event = match rng.u32(..1000) {
            0 => Event::Lost(time),
            1..5 => Event::Clock(RealTime { time, ticks: rng.u64(1..1 << 36) }),
            5..50 => Event::Start(time, location),
            50..100 => Event::End(time, location),
            100..500 => Event::Data(ShaderData { time, location, value, short }),
            500 => {
                writer.flush(&mut flushed).unwrap();
                continue;
            }
            _ => {
                writer.instruction(time, location, rng.choice(Category::ALL).unwrap(), rng.u32(..40));
                continue;
            }
        };
        match event {
            Event::Start(..) => writer.wave_start(time, location),
            Event::End(..) => writer.wave_end(time, location),
            Event::Data(data) => writer.shader_data(data),
            Event::Lost(_) => writer.packets_lost(time),
            Event::Clock(sample) => writer.real_time(sample),
        }
        expected.push(event);
    }
    flushed.extend(writer.finish());
    (flushed, expected)
}

#[test]
fn random_events_come_back_exactly() {
    for family in Family::ALL {
        for (seed, count) in (0..).zip([0, 1, 7, 100, 3000, 60_000]) {
            let (bytes, expected) = random_trace(family, seed, count);
            let (found, summary) = events(&bytes);
            assert_eq!(Trace::from_bytes(&bytes).unwrap().family(), family);
            assert_eq!((summary.damage, summary.cut_last_token), (None, false));
            assert_eq!(found.iter().zip(&expected).find(|(found, expected)| found != expected), None, "{family:?}");
            assert_eq!(found.len(), expected.len());
        }
    }
}

#[test]
fn a_stream_whose_payloads_look_like_tokens_is_read_in_step() {
    for family in Family::ALL {
        for value in [0xcccc_cccc, 0x000c_000c, 0x6666_6666, 0x9999_9999, 0x1111_1111, 0] {
            let mut writer = Writer::new(family, HERE);
            let words: Vec<_> = (0..20_000).map(|_| word(0, HERE, value)).collect();
            words.iter().for_each(|&word| writer.shader_data(word));
            assert!(events(&writer.finish()).0.into_iter().eq(words.into_iter().map(Event::Data)));
        }
    }
}

#[test]
fn a_file_reads_like_its_bytes() {
    let (bytes, _) = random_trace(Family::Gfx9, 9, 40_000);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &bytes).unwrap();
    assert_eq!(Trace::open(file.path()).unwrap().waves(&mut ()).unwrap(), waves(&bytes).1);
}

#[test]
fn waves_get_their_code_object_even_if_it_is_announced_late() {
    for family in Family::ALL {
        let object = |id, preloaded| CodeObject {
            id,
            load_address: 0x7f00_0000_0000 + (id << 20 & 0xff_ffff),
            size: 0x9000,
            preloaded,
        };
        let objects = [object(1 << 40 | 1, false), object(2, true), object(3, false)];
        let mut writer = Writer::new(family, HERE);
        for ((object, announced), time) in objects.into_iter().zip([0, 1000, 1000]).zip([100, 200, 300]) {
            writer.code_object(announced, object);
            writer.dispatch(time, object.load_address + 0x1900);
            writer.wave_start(time, HERE);
            writer.wave_end(time + 40, HERE);
        }
        let (waves, summary) = waves(&writer.finish());
        let found: Vec<_> = waves
            .iter()
            .map(|wave| (wave.start.dispatch, wave.start.entry.code_object, wave.start.entry.address))
            .collect();
        assert_eq!(found, [(1, Some(1 << 40 | 1), 0x1900), (2, Some(2), 0x1900), (3, None, 0x7f00_0030_1900)]);
        assert_eq!(
            (&summary.code_objects[..], summary.real_time_hz),
            (&[1, 2, 0].map(|index| objects[index])[..], Some(Writer::REAL_TIME_HZ))
        );
    }
}

#[test]
fn a_late_word_belongs_to_the_wave_that_ended() {
    for family in Family::ALL {
        let mut writer = Writer::new(family, HERE);
        for (start, value) in [(100, 1), (300, 2)] {
            writer.wave_start(start, HERE);
            writer.wave_end(start + 100, HERE);
            writer.shader_data(word(start + 160, HERE, value));
        }
        let (waves, summary) = waves(&writer.finish());
        assert_eq!([&waves[0].words[..], &waves[1].words[..]], [[(260, 1)], [(460, 2)]]);
        assert!(summary.is_complete());
    }
}

#[test]
fn missing_starts_ends_and_packets_are_counted_and_no_wave_inherits_words() {
    for family in Family::ALL {
        let mut writer = Writer::new(family, HERE);
        writer.shader_data(word(4, HERE, 9));
        writer.wave_end(8, HERE);
        for (start, value) in [(100, 1), (200, 2), (400, 3)] {
            writer.wave_start(start, HERE);
            writer.shader_data(word(start + 20, HERE, value));
        }
        writer.packets_lost(300);
        writer.shader_data(word(320, HERE, 9));
        writer.wave_end(340, HERE);
        let (waves, summary) = waves(&writer.finish());
        let found: Vec<_> = waves.iter().map(|wave| (&wave.words[..], wave.end.unwrap())).collect();
        let expected: [(&[_], _); 3] = [
            (&[(120, 1)], (200, Ending::CutOff)),
            (&[(220, 2)], (300, Ending::PacketsLost)),
            (&[(420, 3)], (420, Ending::CutOff)),
        ];
        assert_eq!(found, expected);
        let Summary { waves_cut_off, waves_without_start, records_without_wave, packets_lost, .. } = summary;
        assert_eq!([waves_cut_off, waves_without_start, records_without_wave, packets_lost], [3, 1, 2, 1]);
    }
}

#[test]
fn targets_have_their_family() {
    let found = ["gfx90a:xnack-", "gfx1030", "gfx11-generic", "gfx1201", "gfx1250", "gfx803"].map(Family::of_target);
    assert_eq!(found[..5], Family::ALL.map(Some));
    assert_eq!(found[5], None);
}
