//! `planlint rules` and `planlint explain`, both made from each rule's one definition.

use serde_json::json;

use super::{Status, print};
use crate::report::pretty_json;
use crate::rules::{self, RULES};
use crate::suggest::did_you_mean;

#[derive(clap::Args)]
pub struct List {
    #[arg(long, value_parser = ["text", "json"], default_value = "text")]
    format: String,
}

#[derive(clap::Args)]
pub struct Explain {
    /// A rule's id, as `planlint rules` lists them
    rule: String,
}

pub fn list(args: &List) -> Status {
    let width = RULES.iter().map(|rule| rule.id.len()).max().unwrap_or(0);
    print(&if args.format == "json" {
        let rows = RULES.iter().map(|rule| json!({"id": rule.id, "severity": rule.severity, "summary": rule.summary}));
        pretty_json(&rows.collect::<Vec<_>>())
    } else {
        RULES.iter().map(|rule| format!("{:width$}  {:7}  {}\n", rule.id, rule.severity.name(), rule.summary)).collect()
    })?;
    Ok(0)
}

pub fn explain(Explain { rule: id }: &Explain) -> Status {
    let unknown = || format!("there is no rule `{id}`{}", did_you_mean(id, RULES.iter().map(|rule| rule.id)));
    let rule = rules::find(id).ok_or_else(unknown)?;
    print(&format!("# {} ({})\n\n{}.\n\n{}", rule.id, rule.severity.name(), rule.summary, rule.page))?;
    Ok(0)
}
