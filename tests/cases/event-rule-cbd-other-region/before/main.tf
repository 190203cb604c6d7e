resource "aws_cloudwatch_event_rule" "nightly" {
  region              = "eu-west-1"
  name                = "nightly"
  schedule_expression = "rate(1 day)"
  lifecycle {
    create_before_destroy = true
  }
}
