variable "policy" {
  type    = string
  default = null
}

resource "aws_sqs_queue" "jobs" {
  name   = "jobs"
  policy = var.policy
}
