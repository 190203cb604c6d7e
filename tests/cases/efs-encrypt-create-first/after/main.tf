resource "aws_efs_file_system" "uploads" {
  encrypted = true
  lifecycle {
    create_before_destroy = true
  }
}
