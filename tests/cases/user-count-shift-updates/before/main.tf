locals {
  robots = ["backup", "deploy", "metrics"]
}

resource "aws_iam_user" "robot" {
  count = length(local.robots)
  name  = local.robots[count.index]
}
