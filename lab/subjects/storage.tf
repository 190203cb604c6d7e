resource "aws_s3_bucket" "base" {
  bucket = "example-base"
}

resource "aws_ecr_repository" "base" {
  name = "base"
}

resource "aws_s3_bucket" "subject" {
  bucket = "example-subject"
}

resource "aws_s3_bucket" "objects" {
  bucket = "example-objects"
}

resource "aws_s3_object" "subject" {
  bucket  = aws_s3_bucket.objects.id
  key     = "subject"
  content = "text"
}

resource "aws_s3_bucket_policy" "subject" {
  bucket = aws_s3_bucket.base.id
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "s3:*", Principal = "*", Resource = "${aws_s3_bucket.base.arn}/*" }]
  })
}

resource "aws_s3_bucket_public_access_block" "subject" {
  bucket            = aws_s3_bucket.base.id
  block_public_acls = true
}

resource "aws_s3_bucket_ownership_controls" "subject" {
  bucket = aws_s3_bucket.base.id
  rule {
    object_ownership = "BucketOwnerPreferred"
  }
}

resource "aws_s3_bucket_cors_configuration" "subject" {
  bucket = aws_s3_bucket.base.id
  cors_rule {
    allowed_methods = ["GET"]
    allowed_origins = ["https://example.com"]
  }
}

resource "aws_s3_bucket_website_configuration" "subject" {
  bucket = aws_s3_bucket.base.id
  index_document {
    suffix = "index.html"
  }
}

resource "aws_s3_bucket_versioning" "subject" {
  bucket = aws_s3_bucket.base.id
  versioning_configuration {
    status = "Enabled"
  }
}

resource "aws_ecr_repository" "subject" {
  name = "subject"
}

resource "aws_ecr_repository_policy" "subject" {
  repository = aws_ecr_repository.base.name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Sid = "pull", Effect = "Allow", Action = "ecr:BatchGetImage", Principal = "*" }]
  })
}

resource "aws_ecr_lifecycle_policy" "subject" {
  repository = aws_ecr_repository.base.name
  policy = jsonencode({
    rules = [{
      rulePriority = 1
      selection    = { tagStatus = "any", countType = "imageCountMoreThan", countNumber = 10 }
      action       = { type = "expire" }
    }]
  })
}

resource "aws_backup_vault" "subject" {
  name = "subject"
}

resource "aws_efs_file_system" "subject" {
  creation_token = "subject"
}

resource "aws_s3_bucket_server_side_encryption_configuration" "subject" {
  bucket = aws_s3_bucket.base.id
  rule {
    apply_server_side_encryption_by_default {
      sse_algorithm = "aws:kms"
    }
  }
}

resource "aws_s3_bucket_accelerate_configuration" "subject" {
  bucket = aws_s3_bucket.base.id
  status = "Enabled"
}
