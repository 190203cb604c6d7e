resource "terraform_data" "h2" {
  input = { name = "h2name", body = "rev1" }
}

resource "local_file" "f1" {
  filename        = "out/f1name-${terraform_data.h2.output.body}.conf"
  content         = "rev1"
  file_permission = "0644"

  lifecycle {
    create_before_destroy = true
  }
}
