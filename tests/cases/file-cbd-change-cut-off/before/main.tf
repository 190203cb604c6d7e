resource "terraform_data" "h2" {
  input            = "h2name"
  triggers_replace = "rev1"
}

resource "local_file" "f1" {
  filename        = "out/f1name-${split("-", terraform_data.h2.output)[0]}.conf"
  content         = "rev1"
  file_permission = "0644"
}

resource "terraform_data" "user" {
  input            = "user"
  triggers_replace = "rev1-${local_file.f1.id}"

  lifecycle {
    create_before_destroy = true
  }
}
