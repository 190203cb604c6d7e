# The server's repos.yaml. Start the server with --enable-policy-checks and with planlint on its PATH.
repos:
  - id: /.*/
    policy_check: true
    custom_policy_check: true
    workflow: planlint

workflows:
  planlint:
    policy_check:
      steps:
        - show
        - run: >-
            planlint check "$SHOWFILE" --format atlantis --stack "$REPO_REL_DIR/$WORKSPACE"
            --trusted-config /etc/planlint/trusted.toml

policies:
  owners:
    teams: [platform]
  # An approval lasts as long as the report stays the same.
  sticky_policy_approvals: true
  policy_sets:
    - name: planlint
      path: /etc/planlint
      source: local
      prevent_self_approve: true
