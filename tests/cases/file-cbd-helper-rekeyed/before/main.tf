resource "terraform_data" "h1" {
  count            = 2
  input            = "h1name-${["a", "b"][count.index]}"
  triggers_replace = "rev1"
}

resource "local_file" "f1" {
  filename        = "out/f1name-${join("-", [for one in terraform_data.h1 : one.output])}.conf"
  content         = "rev1"
  file_permission = "0644"

  lifecycle {
    create_before_destroy = true
  }
}
