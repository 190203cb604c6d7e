locals {
  teams = ["billing", "search", "shop", "support"]
}

resource "aws_iam_group" "team" {
  for_each = toset(local.teams)
  name     = each.key
}
