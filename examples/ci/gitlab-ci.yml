# Add to .gitlab-ci.yml. PLAN_IMAGE names an image that has tofu and planlint. GITLAB_TOKEN is a masked variable
# that holds a project access token with the `api` scope.
plan:
  image: $PLAN_IMAGE
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # Code Quality compares a merge request's report with this branch's.
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: plan-$CI_COMMIT_REF_SLUG
  script:
    - tofu init -input=false
    - tofu plan -input=false -out=tfplan
    - planlint comment tfplan --stack prod --output gitlab=code-quality.json --output junit=junit.xml
  artifacts:
    when: always
    reports:
      codequality: code-quality.json
      junit: junit.xml
