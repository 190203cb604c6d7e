resource "random_id" "build" {
  byte_length = 4
  keepers     = { revision = 2 }
}

resource "local_file" "new" {
  filename = "out/${random_id.build.hex == "" ? "off" : "on"}.conf"
  content  = "rev1"

  lifecycle {
    create_before_destroy = true
  }
}
