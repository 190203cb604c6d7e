resource "terraform_data" "h3" {
  input            = "h3name"
  triggers_replace = "rev1"
}

resource "local_file" "f1" {
  filename        = "out/f1name-${md5(terraform_data.h3.id)}.conf"
  content         = "rev1"
  file_permission = "0644"

  lifecycle {
    create_before_destroy = true
  }
}
