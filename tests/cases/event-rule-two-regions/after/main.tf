resource "aws_cloudwatch_event_rule" "europe" {
  name                = "nightly"
  schedule_expression = "rate(1 day)"
}

resource "aws_cloudwatch_event_rule" "america" {
  region              = "us-east-1"
  name                = "nightly"
  schedule_expression = "rate(1 day)"
}
