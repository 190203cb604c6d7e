resource "aws_iam_instance_profile" "web" {
  name = "web"
  path = "/service/"
  lifecycle {
    create_before_destroy = true
  }
}
