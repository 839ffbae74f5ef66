//! The part of a kernel's name on which all demanglers agree.

/// The function's own identifier: `scale` for `void ns::scale<float, (unsigned int)3>(float*) [clone .kd]`.
pub fn base_name(name: &str) -> &str {
    const ANONYMOUS: &str = "(anonymous namespace)";
    let (mut depth, mut start, mut end) = (0_usize, 0, 0);
    let mut characters = name.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '(' if name[at..].starts_with(ANONYMOUS) => drop(characters.nth(ANONYMOUS.len() - 2)),
            '(' | '[' if depth == 0 && end > 0 && !name[at..].starts_with("[abi:") => break,
            '<' | '(' | '[' => depth += 1,
            '>' | ')' | ']' => depth = depth.saturating_sub(1),
            ' ' | ':' => {}
            _ if depth == 0 => (start, end) = (if at == end { start } else { at }, at + character.len_utf8()),
            _ => {}
        }
    }
    let base = if end == 0 { name } else { &name[start..end] };
    base.strip_suffix(".kd").unwrap_or(base)
}

#[cfg(test)]
mod tests {
    use super::base_name;

    #[test]
    fn the_spellings_of_different_demanglers_have_one_base_name() {
        for name in [
            "scale",
            "scale.kd",
            "scale(float*, int) [clone .kd]",
            "void ns::scale<float, 3u>(float*)",
            "void ns::scale<float, (unsigned int)3>(float*)",
            "void at::(anonymous namespace)::scale<Op<main::{lambda(int)#1}> >(int)",
            "(anonymous namespace)::scale[abi:cxx11]()",
            "std::enable_if<(1)<(2)>, void>::type scale<int>(int)",
        ] {
            assert_eq!(base_name(name), "scale", "{name}");
        }
        assert_eq!(base_name("(graph)"), "(graph)");
    }
}
