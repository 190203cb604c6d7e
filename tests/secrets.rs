//! What is hidden and what stays readable. `properties.rs` plants secrets in the recorded plans.

mod support;

use serde_json::{Value, json};
use support::{change, check, plan};

/// A table that is replaced because of one attribute.
fn replaced(address: &str, attribute: &str, old: Value, new: Value) -> Value {
    let mut entry = change(address, "delete,create", json!({attribute: old}), json!({attribute: new}));
    entry["change"]["replace_paths"] = json!([[attribute]]);
    entry
}

fn marked(address: &str, attribute: &str, value: Value) -> Value {
    let mut entry = change(address, "no-op", json!({attribute: value}), json!({attribute: value}));
    entry["change"]["before_sensitive"] = json!({attribute: true});
    entry
}

fn report(plan: &Value) -> String {
    let runs = ["text", "json"].map(|format| check(plan, &["--format", format]));
    assert_eq!(runs[0].code, 1, "{}", runs[0].stderr);
    runs.map(|run| run.stdout + &run.stderr).concat()
}

#[test]
fn an_ordinary_value_is_shown() {
    let text = report(&plan([replaced("aws_dynamodb_table.t", "hash_key", json!("id"), json!("order"))]));
    assert!(text.contains(r#"`hash_key` changes from "id" to "order""#), "{text}");
}

#[test]
fn either_mask_hides_both_sides() {
    for mask in ["before_sensitive", "after_sensitive"] {
        let mut entry = replaced("aws_dynamodb_table.t", "hash_key", json!("CANARY1"), json!("CANARY2"));
        entry["change"][mask] = json!({"hash_key": true});
        assert!(!report(&plan([entry])).contains("CANARY"), "{mask}");
    }
}

#[test]
fn attributes_that_look_secret_are_hidden_unmarked() {
    for attribute in
        ["master_password", "auth_token", "private_key", "user_data", "content", "environment", "connection_string"]
    {
        let entry = replaced("aws_dynamodb_table.t", attribute, json!("CANARY1"), json!(["CANARY2"]));
        assert!(!report(&plan([entry])).contains("CANARY"), "{attribute}");
    }
}

#[test]
fn a_marked_value_stays_hidden_where_it_turns_up_unmarked() {
    let long = format!("CANARY{}CANARY", "x".repeat(300));
    for secret in [json!("CANARY"), json!("CANARY\"quoted"), json!(long), json!(90_817_263)] {
        let text = secret.as_str().map_or_else(|| secret.to_string(), str::to_owned);
        let address = format!("aws_dynamodb_table.t[{}]", json!(text));
        let table = replaced(&address, "hash_key", json!(format!("a-{text}")), secret.clone());
        let report = report(&plan([table, marked("random_password.p", "password", secret)]));
        assert!(!report.contains("CANARY") && !report.contains("90817263"), "{report}");
    }
}

#[test]
fn sensitive_variables_and_outputs_are_secrets_too() {
    let table = || plan([replaced("aws_dynamodb_table.t", "hash_key", json!("a"), json!("x-CANARY"))]);
    let (mut by_variable, mut by_output) = (table(), table());
    by_variable["variables"] = json!({"pw": {"value": "CANARY"}});
    by_variable["configuration"] = json!({"root_module": {"variables": {"pw": {"sensitive": true}}}});
    by_output["output_changes"] = json!({"pw": {"after": "CANARY", "after_sensitive": true}});
    assert!(!(report(&by_variable) + &report(&by_output)).contains("CANARY"));
}

#[test]
fn a_marked_everyday_word_does_not_maim_addresses_or_sentences() {
    let address = r#"aws_dynamodb_table.postgres["eu-west-1"]"#;
    let region = marked("aws_ssm_parameter.region", "value", json!("eu-west-1"));
    let user = marked("aws_db_instance.db", "username", json!("postgres"));
    let run =
        check(&plan([replaced(address, "hash_key", json!("a"), json!("b")), region, user]), &["--format", "json"]);
    let finding = &run.findings()[0];
    assert_eq!(finding["address"], address);
    assert!(finding["message"].as_str().unwrap().contains(address));
}

#[test]
fn a_plain_secret_in_a_key_is_cut_out_after_an_escaped_quote() {
    let user = marked("aws_db_instance.db", "password", json!("swordfish"));
    let table = replaced(r#"aws_dynamodb_table.t["a\"swordfish"]"#, "hash_key", json!("a"), json!("b"));
    let run = check(&plan([table, user]), &["--format", "json"]);
    assert_eq!(run.findings()[0]["address"], r#"aws_dynamodb_table.t["a\"(sensitive)"]"#);
}

#[test]
fn a_fingerprint_holds_nothing_of_a_secret() {
    let fingerprint = |secret: &str, hidden: bool| {
        let mut entry = replaced("aws_dynamodb_table.t", "hash_key", json!("old"), json!(secret));
        entry["change"]["after_sensitive"] = json!({"hash_key": hidden});
        check(&plan([entry]), &["--format", "json"]).findings()[0]["fingerprint"].clone()
    };
    assert_eq!(fingerprint("one", true), fingerprint("two", true));
    assert_ne!(fingerprint("one", false), fingerprint("two", false));
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let entry =
        replaced("aws_dynamodb_table.t[\"\u{1b}[2J\r\u{202e}\"]", "hash_key", json!("\u{7}"), json!("\u{9b}31m"));
    let text = report(&plan([entry]));
    assert!(!text.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{text:?}");
}

#[test]
fn a_secret_is_cut_out_of_a_key_as_the_engine_escapes_it() {
    for (secret, key) in [("CANARY\nCANARY", r"CANARY\nCANARY"), ("CANARY${x}%{y}", "CANARY$${x}%%{y}")] {
        let table = replaced(&format!("aws_dynamodb_table.t[\"{key}\"]"), "hash_key", json!("a"), json!("b"));
        let text = report(&plan([table, marked("random_password.p", "result", json!(secret))]));
        assert!(!text.contains("CANARY"), "{text}");
    }
}

#[test]
fn an_unmarked_login_or_token_is_cut_out_of_a_key() {
    let token = format!("ghp_CANARY{}", "a1".repeat(15));
    let nested = format!("https://app:{token}@host");
    for (key, shown) in [
        ("postgres://app:CANARY@db/x", "postgres://app:(sensitive)@db/x"),
        (&token, "(sensitive)"),
        (&nested, "https://app:(sensitive)@host"),
        ("sk-production-cluster-01", "sk-production-cluster-01"),
        ("ssh://git@host:22/a", "ssh://git@host:22/a"),
    ] {
        let plan = plan([replaced(&format!("aws_dynamodb_table.t[\"{key}\"]"), "hash_key", json!("a"), json!("b"))]);
        let text = report(&plan);
        assert!(!text.contains("CANARY") && text.contains(&format!("t[\"{shown}\"]")), "{text}");
    }
}
