resource "aws_lambda_layer_version" "deps" {
  layer_name          = "deps"
  filename            = "fn.zip"
  compatible_runtimes = ["python3.11"]
}
