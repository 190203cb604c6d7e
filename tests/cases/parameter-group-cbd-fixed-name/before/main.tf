resource "aws_db_parameter_group" "main" {
  name   = "main"
  family = "postgres15"
  lifecycle {
    create_before_destroy = true
  }
}
