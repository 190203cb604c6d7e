resource "aws_cloudwatch_log_group" "base" {
  name = "base"
}

resource "aws_cloudwatch_log_group" "subject" {
  name = "subject"
}

resource "aws_cloudwatch_log_stream" "subject" {
  name           = "subject"
  log_group_name = aws_cloudwatch_log_group.base.name
}

resource "aws_cloudwatch_log_metric_filter" "subject" {
  name           = "subject"
  log_group_name = aws_cloudwatch_log_group.base.name
  pattern        = "ERROR"
  metric_transformation {
    name      = "Errors"
    namespace = "App"
    value     = "1"
  }
}

resource "aws_cloudwatch_log_resource_policy" "subject" {
  policy_name     = "subject"
  policy_document = local.grant
}

resource "aws_cloudwatch_metric_alarm" "subject" {
  alarm_name          = "subject"
  namespace           = "App"
  metric_name         = "Errors"
  statistic           = "Sum"
  period              = 60
  evaluation_periods  = 1
  comparison_operator = "GreaterThanThreshold"
  threshold           = 5
}

resource "aws_cloudwatch_dashboard" "subject" {
  dashboard_name = "subject"
  dashboard_body = jsonencode({ widgets = [] })
}
