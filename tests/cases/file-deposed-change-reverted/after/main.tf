resource "terraform_data" "name" {
  input = "blue"
}

resource "local_file" "config" {
  filename = "out/${terraform_data.name.output}.conf"
  content  = "rev1"

  lifecycle {
    create_before_destroy = true
  }
}

resource "terraform_data" "reload" {
  triggers_replace = local_file.config.filename
}
