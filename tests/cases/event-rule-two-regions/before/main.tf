resource "aws_cloudwatch_event_rule" "europe" {
  name                = "nightly"
  schedule_expression = "rate(1 day)"
}
