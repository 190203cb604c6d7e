resource "aws_cloudwatch_metric_alarm" "errors" {
  alarm_name          = "errors-high"
  namespace           = "App"
  metric_name         = "Errors"
  statistic           = "Sum"
  period              = 60
  evaluation_periods  = 1
  comparison_operator = "GreaterThanThreshold"
  threshold           = 5
  lifecycle {
    create_before_destroy = true
  }
}
