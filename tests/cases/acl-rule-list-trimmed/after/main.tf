resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_network_acl" "edge" {
  vpc_id = aws_vpc.main.id
}

resource "aws_network_acl_rule" "deny" {
  count          = 1
  network_acl_id = aws_network_acl.edge.id
  rule_number    = 100 + count.index
  protocol       = "-1"
  rule_action    = "deny"
  cidr_block     = "192.0.2.${count.index}/32"
}
