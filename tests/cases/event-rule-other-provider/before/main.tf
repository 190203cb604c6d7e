provider "aws" {
  alias                   = "america"
  region                  = "us-east-1"
  skip_metadata_api_check = true
}

resource "aws_cloudwatch_event_rule" "europe" {
  name                = "nightly"
  schedule_expression = "rate(1 day)"
}
