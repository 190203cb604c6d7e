resource "aws_sqs_queue" "base" {
  name = "base"
}

resource "aws_cloudwatch_event_rule" "base" {
  name                = "base"
  schedule_expression = "rate(1 day)"
}

resource "aws_sns_topic" "base" {
  name = "base"
}

resource "aws_sqs_queue" "subject" {
  name = "subject"
}

resource "aws_sns_topic" "subject" {
  name = "subject"
}

resource "aws_sns_topic_subscription" "subject" {
  topic_arn = aws_sns_topic.base.arn
  protocol  = "sqs"
  endpoint  = aws_sqs_queue.base.arn
}

resource "aws_sns_topic_policy" "subject" {
  arn    = aws_sns_topic.base.arn
  policy = local.grant
}

resource "aws_kinesis_stream" "subject" {
  name        = "subject"
  shard_count = 1
}

resource "aws_cloudwatch_event_bus" "subject" {
  name = "subject"
}

resource "aws_cloudwatch_event_rule" "subject" {
  name                = "subject"
  schedule_expression = "rate(1 day)"
}

resource "aws_cloudwatch_event_target" "subject" {
  rule      = aws_cloudwatch_event_rule.base.name
  target_id = "subject"
  arn       = aws_sqs_queue.base.arn
}

resource "aws_scheduler_schedule_group" "subject" {
  name = "subject"
}

resource "aws_ses_configuration_set" "subject" {
  name = "subject"
}

resource "aws_ses_template" "subject" {
  name    = "subject"
  subject = "Hello"
  text    = "text"
}

resource "aws_sqs_queue_policy" "subject" {
  queue_url = aws_sqs_queue.base.url
  policy    = local.grant
}

resource "aws_cloudwatch_event_permission" "subject" {
  principal    = "111111111111"
  statement_id = "subject"
}

resource "aws_sqs_queue" "source" {
  name = "source"
}

resource "aws_sqs_queue_redrive_policy" "subject" {
  queue_url      = aws_sqs_queue.source.url
  redrive_policy = jsonencode({ deadLetterTargetArn = aws_sqs_queue.base.arn, maxReceiveCount = 3 })
}
