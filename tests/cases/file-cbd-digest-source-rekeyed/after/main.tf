resource "local_file" "f1" {
  for_each        = toset(["a", "b"])
  filename        = "out/f1name-${each.key}.conf"
  content         = "rev1"
  file_permission = "0644"
}

resource "local_file" "f2" {
  count           = 2
  filename        = "out/f2name-${local_file.f1[["a", "b"][count.index]].content_md5}-${["a", "b"][count.index]}.conf"
  content         = "rev1"
  file_permission = "0644"

  lifecycle {
    create_before_destroy = true
  }
}
