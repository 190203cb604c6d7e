resource "aws_cognito_user_pool" "customers" {
  name = "customers"
  password_policy {
    minimum_length                   = 8
    temporary_password_validity_days = 7
  }
}
