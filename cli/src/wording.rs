//! Numbers and scope paths as people read them.

/// Deeper scopes are indented no further, and show their depth instead.
const MAX_INDENT: usize = 20;

/// `1234567` as `1,234,567`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    Vec::from_iter(groups).join(",")
}

/// `1 wave`, `2 waves`, `2 dispatches`.
pub fn counted(count: u64, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(count))
}

/// A fraction as a percentage with one decimal.
pub fn percent(fraction: f64) -> String {
    format!("{:.1}%", fraction * 100.0)
}

/// A scope's row in a tree whose root is called `root`.
pub fn indented(path: &[impl AsRef<str>], root: &str) -> String {
    let (depth, name) = (path.len(), path.last().map_or(root, AsRef::as_ref));
    let deeper = if depth > MAX_INDENT { format!("[{depth}] ") } else { String::new() };
    format!("{}{deeper}{name}", "  ".repeat(depth.min(MAX_INDENT)))
}

/// A scope's path on one line.
pub fn joined(path: &[impl std::borrow::Borrow<str>]) -> String {
    path.join(" > ")
}
