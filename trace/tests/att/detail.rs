//! Instruction records, and where the cycles between two words go.

use sqtt_trace::att::Category::*;
use sqtt_trace::att::*;

use crate::collect::{HERE, WITH_INSTRUCTIONS, Wave, waves, word};

fn one_wave(family: Family, end: u64, fill: impl FnOnce(&mut Writer)) -> Wave {
    let mut writer = Writer::new(family, HERE);
    writer.wave_start(0, HERE);
    fill(&mut writer);
    writer.instruction(end - 40, HERE, End, 0);
    writer.wave_end(end, HERE);
    waves(&writer.finish()).0.remove(0)
}

fn marker(writer: &mut Writer, issue: u64, lateness: u64) {
    writer.instruction(issue, HERE, Message, 0);
    writer.shader_data(word(issue + lateness, HERE, 6));
}

#[test]
fn a_scope_is_split_into_stall_wait_and_barrier() {
    for family in WITH_INSTRUCTIONS {
        let wave = one_wave(family, 2000, |writer| {
            marker(writer, 100, 8);
            writer.instruction(200, HERE, Lds, 60);
            writer.instruction(500, HERE, Wait, 0);
            writer.instruction(596, HERE, Salu, 0);
            writer.instruction(900, HERE, Barrier, 300);
            writer.instruction(904, HERE, Valu, 0);
            marker(writer, 1000, 600);
        });
        let categories: Vec<_> = wave.instructions.iter().map(|it| it.category).filter(|&it| it != Wait).collect();
        assert_eq!(categories, [Message, Lds, Salu, Barrier, Valu, Message, End], "{family:?}");
        let scope = &wave.at_words[1] - &wave.at_words[0];
        assert_eq!((wave.at_words[0].total(), scope.total(), scope.stall[Lds as usize]), (100, 900, 60));
        assert!(scope.wait.abs_diff(300) <= 4 && scope.barrier.abs_diff(300) <= 8, "{family:?}: {scope:?}");
        assert_eq!(wave.cycles.unwrap().total(), 2000);
    }
}

#[test]
fn on_gfx9_a_marker_before_a_wait_is_no_barrier() {
    let wave = one_wave(Family::Gfx9, 2000, |writer| {
        writer.instruction(400, HERE, Barrier, 300);
        marker(writer, 500, 12);
        writer.instruction(900, HERE, Wait, 0);
    });
    let categories: Vec<_> = wave.instructions.iter().map(|it| it.category).collect();
    assert_eq!(categories, [Barrier, Message, Wait, End]);
    assert_eq!((wave.cycles.unwrap().barrier, wave.cycles.unwrap().wait), (304, 400));
}

#[test]
fn a_long_wave_is_explained_like_a_short_one() {
    const TURNS: u64 = 20_000;
    for family in WITH_INSTRUCTIONS {
        let lateness = if family == Family::Gfx9 { 20 } else { 900 };
        let wave = one_wave(family, 400 * TURNS + 2000, |writer| {
            for time in (0..TURNS).map(|turn| 400 * turn + 100) {
                marker(writer, time, lateness);
                writer.instruction(time + 40, HERE, Wait, 0);
                writer.instruction(time + 100, HERE, Smem, 20);
                writer.instruction(time + 300, HERE, Barrier, 100);
                writer.instruction(time + 304, HERE, Valu, 0);
            }
        });
        assert_eq!(wave.at_words.len() as u64, TURNS);
        let first = &wave.at_words[1] - &wave.at_words[0];
        assert_eq!((first.total(), first.stall[Smem as usize]), (400, 20));
        assert_eq!(wave.at_words.windows(2).position(|pair| &pair[1] - &pair[0] != first), None, "{family:?}");
    }
}

#[test]
fn a_wave_without_instruction_tokens_has_no_cycles_rather_than_idle_ones() {
    for family in Family::ALL {
        let mut writer = Writer::new(family, HERE);
        writer.wave_start(0, HERE);
        (0..30_000).for_each(|value| writer.shader_data(word(40, HERE, value)));
        writer.wave_end(100, HERE);
        let wave = waves(&writer.finish()).0.remove(0);
        assert!(wave.words.iter().map(|word| word.1).eq(0..30_000));
        assert_eq!((wave.cycles, wave.at_words.len()), (None, 0));
    }
}

#[test]
fn tokens_inside_a_trap_make_no_record() {
    for family in WITH_INSTRUCTIONS {
        let wave = one_wave(family, 2000, |writer| {
            writer.instruction(600, HERE, Trap, 500);
            writer.instruction(300, HERE, Valu, 0);
        });
        let [trap, end] = wave.instructions[..] else { panic!("{:?}", wave.instructions) };
        assert_eq!((trap.category, trap.time, trap.end().next_multiple_of(4), end.category), (Trap, 100, 604, End));
    }
}
