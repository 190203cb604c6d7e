resource "aws_ecr_repository" "app" {
  name         = "app"
  force_delete = true
  encryption_configuration {
    encryption_type = "AES256"
  }
}

resource "aws_ecr_repository_policy" "pull" {
  repository = aws_ecr_repository.app.name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Sid = "pull", Effect = "Allow", Action = "ecr:BatchGetImage", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}
