resource "aws_efs_file_system" "uploads" {
  encrypted = false
  lifecycle {
    create_before_destroy = true
  }
}
