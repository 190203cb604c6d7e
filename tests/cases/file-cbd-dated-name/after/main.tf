resource "local_file" "report" {
  filename = "out/report-${formatdate("YYYY-MM-DD", timestamp())}.txt"
  content  = "two"

  lifecycle {
    create_before_destroy = true
  }
}
