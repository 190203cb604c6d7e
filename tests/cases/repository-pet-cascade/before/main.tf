resource "random_pet" "stack" {
  keepers = { owner = "web" }
}

resource "aws_ecr_repository" "app" {
  name         = "app-${random_pet.stack.id}"
  force_delete = true
}
