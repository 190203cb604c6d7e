//! Types small Pulumi previews, runs them, and reads the report.

use serde_json::{Value, json};

use crate::support::{Run, command, finish, root};

pub const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
pub const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
pub const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
pub const TABLE: &str = "aws:dynamodb/table:Table";
pub const BUCKET_POLICY: &str = "aws:s3/bucketPolicy:BucketPolicy";
pub const ZONE: &str = "aws:route53/zone:Zone";
pub const RECORD: &str = "aws:route53/record:Record";
pub const ROLE: &str = "aws:iam/role:Role";

pub fn urn(token: &str, name: &str) -> String {
    format!("urn:pulumi:prod::shop::{token}::{name}")
}

pub fn provider(name: &str) -> String {
    format!("{}::6e1c", urn("pulumi:providers:aws", name))
}

/// A step. The old outputs echo the old inputs, and null stands for no state.
pub fn step(op: &str, token: &str, name: &str, old: Value, new: Value) -> Value {
    let state = |inputs: &Value| json!({"urn": urn(token, name), "type": token, "custom": true, "inputs": inputs, "provider": provider("default_6_1_0")});
    let mut step = json!({"op": op, "urn": urn(token, name), "detailedDiff": null});
    if !old.is_null() {
        step["oldState"] = state(&old);
        step["oldState"]["outputs"] = old;
        step["oldState"]["id"] = json!(format!("{name}-0a1b2c"));
    }
    if !new.is_null() {
        step["newState"] = state(&new);
    }
    step
}

/// Sets values by JSON pointer, adding the last key where it is missing.
pub fn with<const N: usize>(mut step: Value, changes: [(&str, Value); N]) -> Value {
    for (pointer, value) in changes {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        step.pointer_mut(parent).unwrap()[key] = value;
    }
    step
}

pub const CREATE_FIRST: &str = "/oldState/delete";
pub const DELETE_FIRST: &str = "/oldState/pendingReplacement";

pub fn replace(order: &str, token: &str, name: &str, old: Value, new: Value, reasons: &[&str]) -> Value {
    with(step("replace", token, name, old, new), [(order, json!(true)), ("/replaceReasons", json!(reasons))])
}

pub fn delete(token: &str, name: &str, old: Value) -> Value {
    step("delete", token, name, old, Value::Null)
}

pub fn create(token: &str, name: &str, new: Value) -> Value {
    step("create", token, name, Value::Null, new)
}

pub fn stack() -> Value {
    json!({"op": "same", "urn": urn("pulumi:pulumi:Stack", "shop-prod")})
}

pub fn digest(steps: &[Value]) -> Value {
    json!({"config": {"aws:region": "eu-west-1"}, "steps": steps, "changeSummary": {"same": 1}})
}

/// A step as an event has it: other key names, and no dependencies or `pendingReplacement`.
pub fn event(kind: &str, step: &Value) -> Value {
    let mut metadata = json!({"op": step["op"], "urn": step["urn"], "keys": step["replaceReasons"]});
    for (side, key) in [("old", "oldState"), ("new", "newState")] {
        metadata[side] = step[key].clone();
        if let Some(state) = metadata[side].as_object_mut() {
            state.retain(|key, _| !["propertyDependencies", "pendingReplacement"].contains(&key.as_str()));
        }
    }
    json!({kind: {"metadata": metadata, "planning": true}})
}

pub fn events(steps: &[Value]) -> Vec<Value> {
    let end = [json!({"summaryEvent": {"resourceChanges": {}, "result": "succeeded"}}), json!({"cancelEvent": {}})];
    let steps = steps.iter().map(|step| event("resourcePreEvent", step));
    [json!({"preludeEvent": {"config": {}}})].into_iter().chain(steps).chain(end).collect()
}

pub fn run(objects: &[Value], format: &str) -> Run {
    let text: Vec<_> = objects.iter().map(Value::to_string).collect();
    finish(command(&root().join("tests")).args(["check", "-", "--format", format]), text.join("\n").as_bytes())
}

pub fn check(steps: &[Value]) -> Run {
    run(&[digest(steps)], "json")
}

/// The rules of the errors and warnings, sorted.
pub fn rules(run: &Run) -> Vec<String> {
    let findings = run.findings().into_iter().filter(|finding| finding["severity"] != "note");
    let mut rules: Vec<_> = findings.map(|finding| finding["rule"].as_str().unwrap().to_owned()).collect();
    rules.sort();
    rules
}

pub fn finding(run: &Run, rule: &str) -> Value {
    run.findings().into_iter().find(|finding| finding["rule"] == rule).unwrap_or_else(|| panic!("{}", run.stdout))
}

pub fn says(finding: &Value, key: &str, words: &str) -> bool {
    finding[key].as_str().unwrap().contains(words)
}

pub fn summary(run: &Run) -> [u64; 4] {
    ["create", "update", "delete", "replace"].map(|key| run.json()["plans"][0]["summary"][key].as_u64().unwrap())
}

pub const QUIET: [&str; 0] = [];
