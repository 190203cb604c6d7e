//! Keeps plan text from being obeyed by whatever reads a log.

use std::borrow::Cow;

/// Where the `[` is of each `##[`, `##vso[` or `##teamcity[`, which runners obey anywhere in a line.
fn command_brackets(text: &str) -> impl Iterator<Item = usize> {
    let opens = |at: &usize| text[..*at].trim_end_matches(|c: char| c.is_ascii_alphabetic()).ends_with("##");
    text.match_indices('[').map(|(at, _)| at).filter(opens)
}

/// Writes `bracket` for the `[` of every such command. JSON and XML have a spelling that loses nothing.
pub fn respell<'a>(text: &'a str, bracket: &str) -> Cow<'a, str> {
    let (mut out, mut from) = (String::new(), 0);
    for at in command_brackets(text) {
        out.extend([&text[from..at], bracket]);
        from = at + 1;
    }
    if from == 0 { text.into() } else { (out + &text[from..]).into() }
}

/// The same lines, none of which a CI runner takes for a command.
pub fn lines(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for line in text.split_inclusive(['\n', '\r']) {
        let (indent, rest) = line.split_at(line.len() - line.trim_start().len());
        out.extend([indent, if rest.starts_with("::") { "\\" } else { "" }, &respell(rest, " [")]);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_broken_and_the_rest_is_kept() {
        assert_eq!(lines("a[0] ## b[1]\n  ::error::x\r::y"), "a[0] ## b[1]\n  \\::error::x\r\\::y");
        assert_eq!(lines("###[a] ##vso[b] ##teamcity[c]"), "### [a] ##vso [b] ##teamcity [c]");
    }
}
