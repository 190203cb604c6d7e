variable "policy" {
  type    = string
  default = null
}

resource "aws_sqs_queue" "jobs" {
  name   = "jobs"
  policy = var.policy
}

resource "aws_sqs_queue_policy" "send" {
  queue_url = aws_sqs_queue.jobs.url
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sqs:SendMessage", Principal = "*", Resource = aws_sqs_queue.jobs.arn }]
  })
}
