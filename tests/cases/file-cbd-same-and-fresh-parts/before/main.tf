resource "terraform_data" "h1" {
  input            = "h1name"
  triggers_replace = "rev1"
}

resource "local_file" "f1" {
  filename        = "out/f1name.conf"
  content         = "rev1"
  file_permission = "0644"
}

resource "local_file" "f2" {
  filename        = "out/f2name-${terraform_data.h1.output}-${substr(sha256(terraform_data.h1.id), 0, 8)}.conf"
  content         = "rev1"
  file_permission = "0644"
}

resource "terraform_data" "user" {
  input            = "user"
  triggers_replace = "rev1-${local_file.f2.id}"

  lifecycle {
    create_before_destroy = true
  }
}
