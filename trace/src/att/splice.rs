//! Puts words into an existing trace.

use super::encode::{self, Encoder};
use super::{Error, ShaderData, Trace};

/// Returns `trace` with a token for each of `words`, and every token of its own unchanged in time.
///
/// A word goes after the first token at or past its time, and takes that token's time. Words of one
/// time keep their order. Words past the last token go before it.
pub fn splice(trace: &[u8], words: &[ShaderData]) -> Result<Vec<u8>, Error> {
    let source = Trace::from_bytes(trace)?;
    let mut words = words.to_vec();
    words.sort_by_key(|word| word.time);

    let mut places = Vec::with_capacity(words.len());
    let (mut previous, mut last_place) = (None, 2 * trace.len() as u64);
    source.tokens(|token| {
        if let Some(time) = previous.replace(token.time) {
            last_place = token.nibble;
            let due = words[places.len()..].iter().take_while(|word| word.time <= time).count();
            places.extend(std::iter::repeat_n(token.nibble, due));
        }
    })?;
    places.resize(words.len(), last_place);

    let mut encoder = Encoder::new(source.family());
    let mut copied = 0;
    let mut copy_up_to = |encoder: &mut Encoder, end: u64| {
        for nibble in copied..end {
            encoder.nibbles((trace[nibble as usize / 2] >> (nibble % 2 * 4) & 15).into(), 1);
        }
        copied = end;
    };
    for (word, place) in words.into_iter().zip(places) {
        copy_up_to(&mut encoder, place);
        let (kind, fields) = encode::shader_data(source.family(), word);
        encoder.token(kind, fields);
    }
    copy_up_to(&mut encoder, 2 * trace.len() as u64);
    Ok(encoder.finish())
}
