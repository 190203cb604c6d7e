resource "random_string" "h3" {
  length  = 8
  special = false
  keepers = { name = "h3name", body = "rev1" }
}

resource "local_file" "f1" {
  for_each        = toset(["a", "b"])
  filename        = "out/f1name-${random_string.h3.result}-${each.key}.conf"
  content         = "rev1"
  file_permission = "0644"
}

resource "local_file" "f2" {
  filename        = "out/f2name-${basename(join("-", [for one in local_file.f1 : one.filename]))}.conf"
  content         = "rev1"
  file_permission = "0644"

  lifecycle {
    create_before_destroy = true
  }
}
