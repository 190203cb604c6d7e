module "a" {
  source = "./a"
  count  = 1
  slot   = ["b"][count.index]
}
