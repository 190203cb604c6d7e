resource "aws_db_parameter_group" "main" {
  name   = "main-postgres16"
  family = "postgres16"
  lifecycle {
    create_before_destroy = true
  }
}
