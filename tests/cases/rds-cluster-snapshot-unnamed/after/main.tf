resource "aws_rds_cluster" "main" {
  cluster_identifier  = "main"
  engine              = "aurora-postgresql"
  master_username     = "owner"
  master_password     = "CANARY-password"
  skip_final_snapshot = true
}
