resource "aws_ecr_repository" "images" {
  name = "app"
}

removed {
  from = aws_ecr_repository.app
  lifecycle {
    destroy = false
  }
}

import {
  to = aws_ecr_repository.images
  id = "app"
}
