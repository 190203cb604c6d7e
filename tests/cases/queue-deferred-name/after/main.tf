resource "terraform_data" "release" {
  input = "2"
}

module "worker" {
  source     = "./worker"
  depends_on = [terraform_data.release]
}
