resource "aws_security_group" "legacy" {
  name = "legacy"
  tags = { owner = "ops" }
  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["0.0.0.0/0"]
  }
}

resource "aws_security_group" "widened" {
  name = "widened"
  tags = { owner = "ops" }
  ingress {
    from_port   = 5432
    to_port     = 5432
    protocol    = "tcp"
    cidr_blocks = ["10.0.0.0/8"]
  }
}

resource "aws_s3_bucket" "site" {
  bucket = "site"
  tags   = { owner = "web" }
}

resource "aws_s3_bucket" "untagged" {
  bucket = "untagged"
}

resource "aws_s3_bucket_public_access_block" "site" {
  bucket                  = aws_s3_bucket.site.id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_ebs_volume" "data" {
  availability_zone = "eu-west-1a"
  size              = 10
  encrypted         = true
  tags              = { owner = "ops" }
}

resource "aws_iam_policy" "admin" {
  name   = "admin"
  tags   = { owner = "ops" }
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "*", Resource = "*" }] })
}

resource "aws_iam_policy" "deploy" {
  name   = "deploy"
  tags   = { owner = "ops" }
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "*" }] })
}
