//! Finds the instruction that sent each word, since a word can reach the trace long after its issue.

use crate::att::{Category, Instruction, ShaderData};

/// Tokens of one moment can be this many cycles out of order.
const DISORDER: u64 = 32;
/// Where messages are missing, only one this close to a word is taken for its sender.
const CLOSE: u64 = 64;

/// What is known about the messages that sent no word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Surplus {
    /// They come last: their words are still on the way.
    Trailing,
    /// They can be anywhere, and the wave's last instruction is likely one.
    AnywhereOrLast,
    Anywhere,
}

/// For each word, the index of its message in `records`, if it has one. The indices rise.
pub(super) fn pair(records: &[Instruction], words: &[ShaderData], surplus: Surplus, senders: &mut Vec<Option<usize>>) {
    senders.clear();
    let Some(last_word) = words.last() else { return };
    let can_send = |message: usize, word: &ShaderData| records[message].issue <= word.time + DISORDER;
    let mut messages: Vec<_> = (0..records.len())
        .filter(|&index| records[index].category == Category::Message && can_send(index, last_word))
        .collect();
    let last_instruction = records.iter().rposition(|record| record.category != Category::End);
    if surplus == Surplus::AnywhereOrLast && messages.len() != words.len() {
        messages.pop_if(|&mut message| Some(message) == last_instruction);
    }

    let enough = messages.len() >= words.len();
    let counts_agree = messages.len() == words.len() || enough && surplus == Surplus::Trailing;
    if counts_agree && messages.iter().zip(words).all(|(&message, word)| can_send(message, word)) {
        return senders.extend(messages[..words.len()].iter().copied().map(Some));
    }
    let mut next = 0;
    for (place, word) in words.iter().enumerate() {
        // Leave a message for each later word.
        let limit = if enough { messages.len() - (words.len() - 1 - place) } else { messages.len() };
        let distance = |candidate: usize| records[messages[candidate]].issue.abs_diff(word.time);
        while next + 1 < limit && distance(next + 1) < distance(next) && can_send(messages[next + 1], word) {
            next += 1;
        }
        let found = next < limit && can_send(messages[next], word) && (enough || distance(next) <= CLOSE);
        senders.push(found.then(|| messages[next]));
        next += usize::from(found);
    }
}

/// The best time for each word: the issue of its sender, or else its own.
pub(super) fn edges(
    records: &[Instruction],
    words: &[ShaderData],
    senders: &[Option<usize>],
) -> impl Iterator<Item = u64> {
    words.iter().zip(senders).map(|(word, sender)| sender.map_or(word.time, |sender| records[sender].issue))
}
