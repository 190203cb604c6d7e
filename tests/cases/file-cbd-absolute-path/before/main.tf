resource "local_file" "f1" {
  filename        = "out/f1name.conf"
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
