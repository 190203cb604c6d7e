resource "local_file" "h2" {
  filename        = "out/h2name.conf"
  content         = "rev1"
  file_permission = "0644"
}

resource "local_file" "f1" {
  filename        = "out/f1name-${local_file.h2.content_md5}.conf"
  content         = "rev1"
  file_permission = "0644"

  lifecycle {
    create_before_destroy = true
  }
}
