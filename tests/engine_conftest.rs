//! Runs the conftest rules of `docs/policies.md` beside their planlint forms.

mod support;

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::Value;
use support::repo::{Repo, blocks};
use support::{finish, lab, root, sketch};

/// What the recorded plan lacks.
const MORE: &str = r#"
  + aws_security_group_rule.world
      type = "ingress", cidr_blocks = ["0.0.0.0/0"]
  + aws_security_group_rule.out
      type = "egress", cidr_blocks = ["0.0.0.0/0"]
  = aws_security_group_rule.old
      type = "ingress", cidr_blocks = ["0.0.0.0/0"]
  + aws_s3_bucket.owned
      bucket = "owned", tags = {"owner": "ops"}
  - aws_s3_bucket.gone[0..3]
      bucket = "gone-{i}", tags = null
"#;

#[test]
#[ignore = "needs the lab"]
fn both_forms_deny_the_same_and_only_planlint_reports_an_unknown() {
    let (rego, toml) = (blocks("policies.md", "rego"), blocks("policies.md", "toml"));
    assert_eq!(rego.len(), 5);
    let recorded = fs::read_to_string(root().join("rules/policies/plans/aws.json")).unwrap();
    let plans = [recorded, sketch::expand(MORE).to_string()];
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut unknown = Vec::new();
    for (rego, config) in rego.iter().zip(&toml[toml.len() - rego.len()..]) {
        let id = config.split('"').nth(1).unwrap();
        let mut denials = 0;
        for plan in &plans {
            let repo = Repo::new(config, "");
            repo.write("plan.json", plan).write("policy/main.rego", format!("package main\n\n{rego}"));
            let mut conftest = Command::new(lab::installed("current/bin/conftest"));
            let report =
                finish(conftest.current_dir(repo.path()).args(["test", "--output=json", "plan.json"]), b"").json();
            let theirs: BTreeSet<_> =
                report[0]["failures"].as_array().into_iter().flatten().map(|own| text(&own["msg"])).collect();
            let findings = repo.check(&[]).findings();
            let (denied, doubted): (Vec<_>, Vec<_>) =
                findings.iter().filter(|own| own["rule"] == id).partition(|own| own["severity"] == "error");
            assert_eq!(denied.iter().map(|own| text(&own["message"])).collect::<BTreeSet<_>>(), theirs, "{id}");
            denials += theirs.len();
            unknown.extend(doubted.iter().map(|own| text(&own["address"])));
        }
        assert!(denials > 0, "{id} denies nothing");
    }
    assert_eq!(unknown, ["aws_security_group_rule.office", "aws_iam_role_policy.job"]);
}
