resource "terraform_data" "rollout" {
  input = local_file.config.filename
  lifecycle {
    create_before_destroy = true
  }
}
