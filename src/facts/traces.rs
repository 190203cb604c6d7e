//! Whether a value shows traces of another that it was built from.

use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::changed::strings;
use crate::plan::Value;

/// So many characters of a digest or a random string do not turn up by chance.
const TELLING: usize = 6;
const MOST_PARTS: usize = 64;

/// What `lower`, `upper` and the removal of separators leave unchanged.
pub fn squashed(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether `text` holds `part`, perhaps in another case, or cut short if it is a digest. A short part must
/// stand alone.
fn holds_copy(text: &str, part: &str) -> bool {
    let alone = |(at, _): (usize, &str)| {
        !text[..at].ends_with(char::is_alphanumeric) && !text[at + part.len()..].starts_with(char::is_alphanumeric)
    };
    if part.len() < 4 {
        return text.match_indices(part).any(alone);
    }
    let is_digest = part.len() >= 16 && part.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let part = if is_digest { &part[..TELLING] } else { part };
    text.contains(part)
        || Some(squashed(part)).is_some_and(|part| part.len() >= TELLING && squashed(text).contains(&part))
}

/// Whether `text` holds at least the start of a digest of `part`.
pub fn holds_digest(text: &str, part: &str) -> bool {
    let holds = |digest: &[u8]| {
        text.contains(&digest.iter().take(TELLING / 2).map(|byte| format!("{byte:02x}")).collect::<String>())
    };
    text.split(|c: char| !c.is_ascii_hexdigit()).any(|run| run.len() >= TELLING)
        && (holds(&Md5::digest(part)) || holds(&Sha1::digest(part)) || holds(&Sha256::digest(part)))
}

/// Whether `old` holds the start of a random string, as `substr` would leave it.
pub fn holds_start(old: &Value, drawn: &Value) -> bool {
    let text = drawn.expose().text().filter(|text| text.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    text.as_ref().and_then(|text| text.get(..TELLING)).is_some_and(|start| any_text(old, |text| text.contains(start)))
}

pub fn any_text(value: &Value, test: impl Fn(&str) -> bool) -> bool {
    value.any_leaf(&mut |leaf| leaf.expose().text().is_some_and(|text| test(&text)))
}

/// Whether `old` holds a copy or a digest of any part of `output`. `None` if there is nothing to compare.
pub fn seen(old: &Value, output: &Value) -> Option<bool> {
    if !old.is_known() || !output.is_known() || old.is_empty() || output.is_empty() {
        return None;
    }
    let number = output.expose().text();
    let parts: Vec<_> = strings(output).into_iter().chain(number.as_deref()).take(MOST_PARTS).collect();
    Some(any_text(old, |text| parts.iter().any(|part| holds_copy(text, part) || holds_digest(text, part))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_functions_leave_a_trace() {
        let shows = |old: &str, output: &str| seen(&Value::String(old.into()), &Value::String(output.into()));
        for old in ["x-abc", "900150983cd24fb0d6963f7d28e17f72", "x-a9993e36", "ba7816.conf"] {
            assert_eq!(shows(old, "abc"), Some(true), "{old}");
        }
        assert_eq!(shows("logs-CRISPSTUD", "crisp-stud"), Some(true));
        for old in ["xabc", "x-90015f", "crisp"] {
            assert_eq!((shows(old, "abc"), shows(old, "crisp-stud")), (Some(false), Some(false)), "{old}");
        }
    }
}
