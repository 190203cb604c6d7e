resource "aws_ecs_cluster" "base" {
  name = "base"
}

resource "aws_ecs_task_definition" "base" {
  family                = "base"
  network_mode          = "awsvpc"
  container_definitions = jsonencode([{ name = "web", image = "web:1", memory = 128 }])
}

resource "aws_cognito_user_pool" "base" {
  name = "base"
}

resource "aws_launch_template" "subject" {
  name          = "subject"
  instance_type = "t3.micro"
}

resource "aws_ecs_cluster" "subject" {
  name = "subject"
}

resource "aws_ecs_service" "subject" {
  name            = "subject"
  cluster         = aws_ecs_cluster.base.id
  task_definition = aws_ecs_task_definition.base.arn
  network_configuration {
    subnets         = aws_subnet.base[*].id
    security_groups = [aws_security_group.base.id]
  }
}

resource "aws_cognito_user_group" "subject" {
  name         = "subject"
  user_pool_id = aws_cognito_user_pool.base.id
}

resource "aws_api_gateway_rest_api" "base" {
  name = "base"
}

resource "aws_api_gateway_gateway_response" "subject" {
  rest_api_id   = aws_api_gateway_rest_api.base.id
  response_type = "UNAUTHORIZED"
  status_code   = "401"
}

resource "aws_api_gateway_resource" "base" {
  rest_api_id = aws_api_gateway_rest_api.base.id
  parent_id   = aws_api_gateway_rest_api.base.root_resource_id
  path_part   = "base"
}

resource "aws_api_gateway_method" "base" {
  rest_api_id   = aws_api_gateway_rest_api.base.id
  resource_id   = aws_api_gateway_resource.base.id
  http_method   = "GET"
  authorization = "NONE"
}

resource "aws_api_gateway_integration" "subject" {
  rest_api_id = aws_api_gateway_rest_api.base.id
  resource_id = aws_api_gateway_resource.base.id
  http_method = aws_api_gateway_method.base.http_method
  type        = "MOCK"
}
