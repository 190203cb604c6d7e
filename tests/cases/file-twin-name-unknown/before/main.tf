resource "terraform_data" "h1" {
  input            = "h1name"
  triggers_replace = "rev1"
}

resource "local_file" "f1" {
  filename        = "out/f1name.conf"
  content         = "rev1"
  file_permission = "0644"

  lifecycle {
    create_before_destroy = true
  }
}

resource "local_file" "twin" {
  filename        = "out/f1name.conf"
  content         = "rev1"
  file_permission = "0644"
}
