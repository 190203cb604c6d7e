resource "aws_vpc" "base" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "base" {
  count             = 2
  vpc_id            = aws_vpc.base.id
  cidr_block        = "10.0.${count.index}.0/24"
  availability_zone = ["eu-west-1a", "eu-west-1b"][count.index]
}

resource "aws_security_group" "base" {
  name   = "base"
  vpc_id = aws_vpc.base.id
}

resource "aws_internet_gateway" "base" {
  vpc_id = aws_vpc.base.id
}

resource "aws_route_table" "base" {
  vpc_id = aws_vpc.base.id
}

resource "aws_network_acl" "base" {
  vpc_id = aws_vpc.base.id
}

resource "aws_route53_zone" "base" {
  name = "example.com"
}

resource "aws_subnet" "subject" {
  vpc_id     = aws_vpc.base.id
  cidr_block = "10.0.9.0/24"
}

resource "aws_security_group" "subject" {
  name   = "subject"
  vpc_id = aws_vpc.base.id
}

resource "aws_security_group_rule" "subject" {
  security_group_id = aws_security_group.base.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 80
  to_port           = 80
  cidr_blocks       = ["10.0.0.0/8"]
}

resource "aws_vpc_security_group_ingress_rule" "subject" {
  security_group_id = aws_security_group.base.id
  ip_protocol       = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_ipv4         = "10.0.0.0/8"
}

resource "aws_route" "subject" {
  route_table_id         = aws_route_table.base.id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.base.id
}

resource "aws_network_acl_rule" "subject" {
  network_acl_id = aws_network_acl.base.id
  rule_number    = 100
  protocol       = "-1"
  rule_action    = "deny"
  cidr_block     = "192.0.2.0/24"
}

resource "aws_lb_target_group" "subject" {
  name     = "subject"
  port     = 80
  protocol = "HTTP"
  vpc_id   = aws_vpc.base.id
}

resource "aws_route53_record" "subject" {
  zone_id = aws_route53_zone.base.id
  name    = "subject.example.com"
  type    = "A"
  ttl     = 60
  records = ["192.0.2.1"]
}

resource "aws_wafv2_ip_set" "subject" {
  name               = "subject"
  scope              = "REGIONAL"
  ip_address_version = "IPV4"
  addresses          = ["192.0.2.0/24"]
}

resource "aws_route_table_association" "subject" {
  subnet_id      = aws_subnet.base[0].id
  route_table_id = aws_route_table.base.id
}

resource "aws_lb_target_group" "base" {
  name        = "base"
  port        = 80
  protocol    = "HTTP"
  target_type = "ip"
  vpc_id      = aws_vpc.base.id
}

resource "aws_lb_target_group_attachment" "subject" {
  target_group_arn = aws_lb_target_group.base.arn
  target_id        = "10.0.0.10"
  port             = 80
}
