resource "aws_ecr_repository" "this" {
  name         = "app"
  force_delete = true
  timeouts {
    delete = "20s"
  }
}
