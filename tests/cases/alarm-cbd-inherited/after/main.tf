resource "aws_cloudwatch_metric_alarm" "errors" {
  alarm_name          = "errors"
  namespace           = "App"
  metric_name         = "Errors"
  statistic           = "Sum"
  period              = 60
  evaluation_periods  = 1
  comparison_operator = "GreaterThanThreshold"
  threshold           = 5
}

resource "terraform_data" "rollout" {
  input = aws_cloudwatch_metric_alarm.errors.alarm_name
  lifecycle {
    create_before_destroy = true
  }
}
