resource "aws_security_group" "web" {
  name = "www"
}

resource "aws_ssm_parameter" "group" {
  name  = "/network/web-group"
  type  = "String"
  value = aws_security_group.web.id
}
