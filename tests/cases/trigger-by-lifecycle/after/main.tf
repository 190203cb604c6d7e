resource "random_id" "build" {
  byte_length = 4
  keepers     = { commit = "b2" }
}

resource "null_resource" "first" {
  lifecycle {
    replace_triggered_by = [random_id.build]
  }
}

resource "null_resource" "last" {
  lifecycle {
    replace_triggered_by = [null_resource.first]
  }
}
