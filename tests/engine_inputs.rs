//! Plans as real engines hand them over.

mod support;

use support::lab::Stack;

#[test]
#[ignore = "needs the lab"]
fn a_fresh_plan_is_read() {
    let stack = Stack::of_case("tofu", "file-cbd-permission");
    stack.plan(&[]);
    let report = stack.planlint(&["check", "plan.json", "--format", "json"]).json();
    assert_eq!(report["plans"][0]["summary"]["replace"], 1);
}
