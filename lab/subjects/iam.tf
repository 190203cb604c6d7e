locals {
  trust = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
  grant = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "*" }]
  })
}

resource "aws_iam_role" "base" {
  name               = "base"
  assume_role_policy = local.trust
}

resource "aws_iam_user" "base" {
  name = "base"
}

resource "aws_iam_group" "base" {
  name = "base"
}

resource "aws_iam_policy" "base" {
  name   = "base"
  policy = local.grant
}

resource "aws_iam_role" "subject" {
  name               = "subject"
  assume_role_policy = local.trust
}

resource "aws_iam_user" "subject" {
  name = "subject"
}

resource "aws_iam_group" "subject" {
  name = "subject"
}

resource "aws_iam_policy" "subject" {
  name   = "subject"
  policy = local.grant
}

resource "aws_iam_instance_profile" "subject" {
  name = "subject"
}

resource "aws_iam_role_policy" "subject" {
  name   = "subject"
  role   = aws_iam_role.base.name
  policy = local.grant
}

resource "aws_iam_user_policy" "subject" {
  name   = "subject"
  user   = aws_iam_user.base.name
  policy = local.grant
}

resource "aws_iam_group_policy" "subject" {
  name   = "subject"
  group  = aws_iam_group.base.name
  policy = local.grant
}

resource "aws_iam_role_policy_attachment" "subject" {
  role       = aws_iam_role.base.name
  policy_arn = aws_iam_policy.base.arn
}

resource "aws_iam_user_policy_attachment" "subject" {
  user       = aws_iam_user.base.name
  policy_arn = aws_iam_policy.base.arn
}

resource "aws_iam_group_policy_attachment" "subject" {
  group      = aws_iam_group.base.name
  policy_arn = aws_iam_policy.base.arn
}

resource "aws_iam_user_group_membership" "subject" {
  user   = aws_iam_user.base.name
  groups = [aws_iam_group.base.name]
}

resource "aws_iam_user_login_profile" "subject" {
  user = aws_iam_user.base.name
}

resource "aws_iam_account_password_policy" "subject" {
  minimum_password_length = 20
}

resource "aws_iam_openid_connect_provider" "subject" {
  url             = "https://login.example.com"
  client_id_list  = ["app"]
  thumbprint_list = ["0000000000000000000000000000000000000000"]
}

resource "aws_iam_group" "listed" {
  name = "listed"
}

resource "aws_iam_group_membership" "subject" {
  name  = "subject"
  group = aws_iam_group.listed.name
  users = [aws_iam_user.base.name]
}

resource "aws_iam_policy" "exclusive" {
  name   = "exclusive"
  policy = local.grant
}

resource "aws_iam_policy_attachment" "subject" {
  name       = "subject"
  roles      = [aws_iam_role.base.name]
  policy_arn = aws_iam_policy.exclusive.arn
}
