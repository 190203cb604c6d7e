resource "random_id" "build" {
  byte_length = 4
  keepers     = { revision = 1 }
}

resource "local_file" "old" {
  filename = "out/${random_id.build.hex == "" ? "off" : "on"}.conf"
  content  = "rev1"

  lifecycle {
    create_before_destroy = true
  }
}
