//! "Did you mean" for misspelt names.

/// Up to three candidates that are near the word, nearest first.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let score = |candidate: &str| {
        let similar = strsim::normalized_damerau_levenshtein(word, candidate);
        if word.len() > 2 && candidate.contains(word) { similar.max(0.7) } else { similar }
    };
    let mut near: Vec<_> = candidates.into_iter().map(|c| (score(c), c)).filter(|(score, _)| *score >= 0.6).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then((a.1.len(), a.1).cmp(&(b.1.len(), b.1))));
    near.dedup();
    near.into_iter().take(3).map(|(_, candidate)| candidate).collect()
}

/// Whether two different names are a slip of the hand apart.
pub fn is_typo(written: &str, meant: &str) -> bool {
    let most = if written.len() < 12 { 1 } else { 2 };
    written.len().abs_diff(meant.len()) <= most && (1..=most).contains(&strsim::osa_distance(written, meant))
}

/// `; did you mean `x`?`, to end an error message with, or nothing.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let near: Vec<_> = nearest(word, candidates).iter().map(|candidate| format!("`{candidate}`")).collect();
    if near.is_empty() { String::new() } else { format!("; did you mean {}?", near.join(" or ")) }
}
