resource "terraform_data" "h1" {
  input = { name = "h1name", body = "rev1" }
}

locals {
  h2 = "h2name-${terraform_data.h1.output.name}"
}

resource "local_file" "f1" {
  filename        = "out/f1name.conf"
  content         = "rev1-${md5(local.h2)}"
  file_permission = "0644"
}

resource "local_file" "f2" {
  filename        = "out/f2name-${local_file.f1.content_md5}.conf"
  content         = "rev1"
  file_permission = "0644"

  lifecycle {
    create_before_destroy = true
  }
}
