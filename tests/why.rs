//! `planlint why`.

mod support;

use serde_json::json;
use support::{Run, case, change, command, finish, plan, planlint, root};

fn why(name: &str, args: &[&str]) -> Run {
    planlint(&case(name), &[&["why", "plan.json"], args].concat())
}

fn steps(run: &Run) -> Vec<String> {
    let report = run.json();
    let steps = report["resources"][0]["steps"].as_array().unwrap().iter();
    steps.map(|step| format!("{} {}", step["action"].as_str().unwrap(), step["address"].as_str().unwrap())).collect()
}

#[test]
fn a_victim_is_traced_to_its_root_and_on_to_what_falls_with_it() {
    let run = why("suffix-cascade", &["module.db.aws_dynamodb_table.this", "--format", "json"]);
    assert_eq!(run.code, 0);
    assert_eq!(
        steps(&run),
        [
            "delete aws_cloudwatch_log_group.audit",
            "delete module.db.aws_dynamodb_table.this",
            "delete random_id.suffix",
            "create random_id.suffix",
            "create module.db.aws_dynamodb_table.this",
            "create aws_cloudwatch_log_group.audit",
        ]
    );
}

#[test]
fn a_deferred_read_leads_back_to_the_change_that_it_waits_for() {
    let run =
        why("attachment-deferred-cbd", &["module.cluster.aws_iam_role_policy_attachment.read", "--format", "json"]);
    assert_eq!(
        steps(&run),
        [
            "update terraform_data.network",
            "read module.cluster.data.aws_caller_identity.current",
            "create module.cluster.aws_iam_role_policy_attachment.read",
            "delete the old module.cluster.aws_iam_role_policy_attachment.read",
        ]
    );
}

#[test]
fn a_resource_with_no_finding_is_explained_too() {
    let run = why("file-destroy-first", &["local_file.config"]);
    assert!(
        run.stdout.contains("deleted first, then created") && run.stdout.contains("`content` changes"),
        "{}",
        run.stdout
    );
}

#[test]
fn children_that_die_unannounced_are_in_the_chain() {
    let run = why("role-replace-orphans", &["aws_iam_role.app"]);
    assert!(run.stdout.contains("└─ aws_iam_role_policy_attachment.read  dies with it"), "{}", run.stdout);
}

#[test]
fn a_block_stands_for_its_changing_instances() {
    let run = why("zone-replace-cascade", &["aws_route53_record.host", "--format", "json"]);
    assert_eq!(run.json()["resources"].as_array().unwrap().len(), 3);
}

#[test]
fn a_misspelt_address_suggests_the_near_ones() {
    let run = why("suffix-cascade", &["random_id.sufix"]);
    assert_eq!(run.code, 2);
    assert!(run.stderr.contains("did you mean `random_id.suffix`"), "{}", run.stderr);
}

#[test]
fn a_key_cannot_break_out_of_a_mermaid_label() {
    let address = r#"local_file.a["\"]-->x<b>"]"#;
    let plan = plan([change(address, "delete", json!({"filename": "a"}), json!(null))]);
    let run = finish(command(root()).args(["why", "-", address, "--format", "mermaid"]), plan.to_string().as_bytes());
    let node = run.stdout.lines().nth(1).unwrap();
    assert_eq!(node, r#"  n0["local_file.a#91;#34;#92;#34;#93;--#62;x#60;b#62;#34;#93;<br/>deleted"]"#);
}

#[test]
fn a_create_first_order_is_traced_to_its_flag() {
    let file = "module.app.module.site.module.writer.local_file.file";
    let said = |args: &[&str]| why("file-cbd-inherited", &[&[file, "--format", "json"], args].concat()).stdout;
    assert!(said(&["--source", "after"]).contains("`create_before_destroy`, inherited from `terraform_data.rollout`"));
    assert!(said(&[]).contains("its own or inherited from `terraform_data.rollout`"));
}

#[test]
fn without_source_a_trigger_is_the_nearest_dependency() {
    for args in [&["--no-source"][..], &["--source", "after"]] {
        let report = why("trigger-by-lifecycle", &[&["null_resource.last", "--format", "json"], args].concat()).json();
        let tree = report["resources"][0]["tree"].as_array().unwrap();
        let chain: Vec<_> = tree.iter().map(|branch| branch["address"].as_str().unwrap()).collect();
        assert_eq!(chain, ["random_id.build", "null_resource.first", "null_resource.last"]);
        assert_eq!(tree[2]["text"].as_str().unwrap().contains("probably"), args == ["--no-source"]);
    }
}
