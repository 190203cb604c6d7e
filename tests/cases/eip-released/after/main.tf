resource "aws_eip" "egress" {
  count  = 1
  domain = "vpc"
}
