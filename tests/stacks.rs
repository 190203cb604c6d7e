//! Hazards between the stacks of one run.

mod support;

use std::fs;

use serde_json::{Value, json};
use support::{change, plan, planlint};

/// The errors of a run over two stacks, as `stack rule related`.
fn between(first: Vec<Value>, second: Vec<Value>) -> Vec<String> {
    let dir = tempfile::tempdir().unwrap();
    for (stack, changes) in [("one", first), ("two", second)] {
        fs::create_dir(dir.path().join(stack)).unwrap();
        fs::write(dir.path().join(stack).join("tfplan.json"), plan(changes).to_string()).unwrap();
    }
    let report = planlint(dir.path(), &["check", ".", "--format", "json"]).json();
    let of_plan = |plan: &Value| {
        let findings = plan["findings"].as_array().unwrap().iter();
        let shared =
            findings.filter(|finding| finding["rule"] == "missing-moved" || finding["rule"] == "shared-object");
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        shared
            .map(|finding| [&plan["stack"], &finding["rule"], &finding["related"][0]].map(text).join(" "))
            .collect::<Vec<_>>()
    };
    report["plans"].as_array().unwrap().iter().flat_map(of_plan).collect()
}

fn topic(region: &str, account: &str) -> Value {
    json!({"name": "alerts", "arn": format!("arn:aws:sns:{region}:{account}:alerts")})
}

fn deleted(address: &str, values: Value) -> Vec<Value> {
    vec![change(address, "delete", values, json!(null))]
}

fn kept(address: &str, values: Value) -> Vec<Value> {
    vec![change(address, "no-op", values.clone(), values)]
}

#[test]
fn deleting_what_another_stack_keeps_is_an_error() {
    let found =
        between(deleted("aws_sns_topic.a", topic("eu-west-1", "1")), kept("aws_sns_topic.b", topic("eu-west-1", "1")));
    assert_eq!(found, ["one shared-object aws_sns_topic.b"]);
}

#[test]
fn deleting_what_another_stack_imports_is_an_error() {
    let mut import = kept("aws_sns_topic.b", topic("eu-west-1", "1"));
    import[0]["change"]["importing"] = json!({"id": "alerts"});
    assert_eq!(
        between(import, deleted("aws_sns_topic.a", topic("eu-west-1", "1"))),
        ["two shared-object aws_sns_topic.b"]
    );
}

#[test]
fn a_global_name_needs_no_account() {
    let created = vec![change("aws_s3_bucket.new", "create", json!(null), json!({"bucket": "logs", "arn": "?"}))];
    assert_eq!(
        between(deleted("aws_s3_bucket.old", json!({"bucket": "logs"})), created),
        ["one missing-moved aws_s3_bucket.new"]
    );
}

#[test]
fn another_account_or_region_is_another_object() {
    for other in [topic("eu-west-1", "2"), topic("us-east-1", "1")] {
        assert_eq!(
            between(deleted("aws_sns_topic.a", topic("eu-west-1", "1")), kept("aws_sns_topic.b", other)),
            [""; 0]
        );
    }
}

#[test]
fn an_account_that_is_not_known_is_not_assumed() {
    let created =
        vec![change("aws_sns_topic.b", "create", json!(null), json!({"name": "alerts", "region": "eu-west-1"}))];
    assert_eq!(between(deleted("aws_sns_topic.a", topic("eu-west-1", "1")), created), [""; 0]);
}

#[test]
fn only_an_absolute_path_is_the_same_file_for_two_stacks() {
    for (path, count) in [("/etc/app.conf", 1), ("app.conf", 0)] {
        let file = json!({"filename": path});
        assert_eq!(between(deleted("local_file.a", file.clone()), kept("local_file.b", file)).len(), count, "{path}");
    }
}

#[test]
fn handing_an_object_over_without_deleting_it_is_quiet() {
    let forgotten = vec![change("aws_sns_topic.a", "forget", topic("eu-west-1", "1"), json!(null))];
    assert_eq!(between(forgotten, kept("aws_sns_topic.b", topic("eu-west-1", "1"))), [""; 0]);
}

#[test]
fn a_project_is_a_known_scope() {
    let topic = |project| json!({"name": "jobs", "project": project});
    for (project, count) in [("a", 1), ("b", 0)] {
        let found =
            between(deleted("google_pubsub_topic.a", topic("a")), kept("google_pubsub_topic.b", topic(project)));
        assert_eq!(found.len(), count, "{project}");
    }
}

#[test]
fn a_grant_on_a_project_is_the_same_in_every_stack() {
    let grant = |project| json!({"project": project, "role": "roles/viewer", "member": "group:staff@example.com"});
    let with = |project| {
        between(
            deleted("google_project_iam_member.a", grant("shop")),
            kept("google_project_iam_member.b", grant(project)),
        )
    };
    assert_eq!(with("shop"), ["one shared-object google_project_iam_member.b"]);
    assert_eq!(with("blog"), [""; 0]);
}
