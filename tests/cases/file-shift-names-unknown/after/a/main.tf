variable "slot" {}

resource "terraform_data" "h3" {
  input            = "h3name-${var.slot}"
  triggers_replace = "rev1"
}

resource "local_file" "f1" {
  filename        = "out/f1name-${terraform_data.h3.output}-${var.slot}.conf"
  content         = "rev2"
  file_permission = "0644"
}
