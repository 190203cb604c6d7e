resource "aws_iam_user" "deploy" {
  name = "deploy"
}

resource "aws_iam_group" "team" {
  for_each = toset(["readers", "writers"])
  name     = each.key
}

resource "aws_iam_user_group_membership" "read" {
  user   = aws_iam_user.deploy.name
  groups = [aws_iam_group.team["readers"].name]
}
