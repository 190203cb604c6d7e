resource "terraform_data" "release" {
  input = "one"
}

data "local_file" "name" {
  filename   = "name.txt"
  depends_on = [terraform_data.release]
}

locals {
  name = data.local_file.name.content
}

resource "local_file" "config" {
  filename = "out/${local.name}"
  content  = "settings"

  lifecycle {
    create_before_destroy = true
  }
}
