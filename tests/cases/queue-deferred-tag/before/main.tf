resource "terraform_data" "release" {
  input = "1"
}

module "worker" {
  source     = "./worker"
  depends_on = [terraform_data.release]
}
