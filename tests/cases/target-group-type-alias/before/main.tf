resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_alb_target_group" "web" {
  name     = "web"
  port     = 80
  protocol = "HTTP"
  vpc_id   = aws_vpc.main.id
}
