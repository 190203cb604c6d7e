resource "aws_iam_role" "api" {
  name = "api"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_lambda_function" "api" {
  function_name = "api"
  filename      = "fn.zip"
  handler       = "main.handler"
  runtime       = "python3.12"
  role          = aws_iam_role.api.arn
  publish       = true

  environment {
    variables = { TOPIC = aws_sns_topic.events.arn }
  }
}

resource "aws_sns_topic" "events" {
  name = "events"
}
