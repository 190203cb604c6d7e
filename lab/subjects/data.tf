resource "aws_kms_key" "base" {}

resource "aws_secretsmanager_secret" "base" {
  name = "base"
}

resource "aws_glue_catalog_database" "base" {
  name = "base"
}

resource "aws_dynamodb_table" "subject" {
  name         = "subject"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"
  attribute {
    name = "id"
    type = "S"
  }
}

resource "aws_db_parameter_group" "subject" {
  name   = "subject"
  family = "postgres16"
}

resource "aws_db_subnet_group" "subject" {
  name       = "subject"
  subnet_ids = aws_subnet.base[*].id
}

resource "aws_elasticache_subnet_group" "subject" {
  name       = "subject"
  subnet_ids = aws_subnet.base[*].id
}

resource "aws_glue_catalog_database" "subject" {
  name = "subject"
}

resource "aws_glue_catalog_table" "subject" {
  name          = "subject"
  database_name = aws_glue_catalog_database.base.name
}

resource "aws_kms_alias" "subject" {
  name          = "alias/subject"
  target_key_id = aws_kms_key.base.id
}

resource "aws_secretsmanager_secret" "subject" {
  name = "subject"
}

resource "aws_secretsmanager_secret_policy" "subject" {
  secret_arn = aws_secretsmanager_secret.base.arn
  policy     = local.grant
}

resource "aws_ssm_parameter" "subject" {
  name  = "/subject"
  type  = "String"
  value = "text"
}

resource "aws_kms_key_policy" "subject" {
  key_id = aws_kms_key.base.id
  policy = local.grant
}
