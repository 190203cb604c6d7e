resource "aws_ecr_repository" "app" {
  name         = "shop/app"
  force_delete = false
}
