resource "local_file" "f1" {
  count           = 2
  filename        = "out/f1name-${["a", "b"][count.index]}.conf"
  content         = "rev1"
  file_permission = "0644"
}

resource "local_file" "f2" {
  count           = 2
  filename        = "out/f2name-${local_file.f1[count.index].content_md5}-${["a", "b"][count.index]}.conf"
  content         = "rev1"
  file_permission = "0644"

  lifecycle {
    create_before_destroy = true
  }
}
