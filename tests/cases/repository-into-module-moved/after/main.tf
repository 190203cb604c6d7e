module "registry" {
  source = "./registry"
}

moved {
  from = aws_ecr_repository.app
  to   = module.registry.aws_ecr_repository.app
}
