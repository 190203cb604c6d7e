//! Finds `/planlint allow FINGERPRINT REASON` in the text of a comment.

/// Stands for the reason in the command that reports show, and so is none.
const PLACEHOLDER: &str = "REASON";

#[derive(Debug, PartialEq, Eq)]
pub struct Allow {
    /// In lower case.
    pub fingerprint: String,
    pub reason: Option<String>,
}

pub fn template(fingerprint: &str) -> String {
    format!("/planlint allow {fingerprint} {PLACEHOLDER}")
}

fn allow(line: &str) -> Option<Allow> {
    let mut words = line.split_whitespace();
    let is_command = line.starts_with('/') && words.next() == Some("/planlint") && words.next() == Some("allow");
    let fingerprint = words.next().filter(|_| is_command)?.trim_matches(['`', ':', ',']).to_ascii_lowercase();
    let reason = Some(words.collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty() && text != PLACEHOLDER);
    Some(Allow { fingerprint, reason })
}

/// A command starts its line. One that is quoted, in code or hidden in an HTML comment is only talk of a command.
pub fn find(body: &str) -> Vec<Allow> {
    let (mut found, mut fence, mut is_hidden) = (Vec::new(), None::<&str>, false);
    for line in body.lines() {
        let text = line.trim();
        // `>>>` is GitLab's quote of several lines.
        let mark = ["```", "~~~", ">>>"].into_iter().find(|mark| text.starts_with(mark));
        let run = mark.map(|mark| &text[..text.len() - text.trim_start_matches(&mark[..1]).len()]);
        match (fence, run) {
            (Some(open), Some(run)) if run == text && run.starts_with(open) => fence = None,
            (Some(_), _) => {}
            (None, Some(run)) => fence = Some(run),
            (None, None) => {
                found.extend(allow(line).filter(|_| !is_hidden));
                let (opens, closes) = (line.rfind("<!--"), line.rfind("-->"));
                is_hidden = if opens == closes { is_hidden } else { opens > closes };
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_found_on_any_line() {
        let found =
            find("Fine.\r\n```\nx\n```\n<!-- y -->\n/planlint allow `AB12` we  moved it\r\n/planlint allow cd REASON");
        let first = Allow { fingerprint: "ab12".into(), reason: Some("we moved it".into()) };
        assert_eq!(found, [first, Allow { fingerprint: "cd".into(), reason: None }]);
    }

    #[test]
    fn talk_of_a_command_is_none() {
        for body in
            ["> X", "    X", "`X`", "Do not X", "```\nX\n```", "````\n```\nX", "~~~\n```\nX", ">>>\nX", "<!--\nX\n-->"]
        {
            assert_eq!(find(&body.replace('X', "/planlint allow ab12 why")), [], "{body}");
        }
        assert_eq!(find("/planlint allowed ab12 why\n/planlint allow"), []);
    }
}
