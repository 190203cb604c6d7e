resource "local_file" "report" {
  filename = "out/report-${formatdate("YYYY-MM-DD", timestamp())}.txt"
  content  = "one"

  lifecycle {
    create_before_destroy = true
  }
}
