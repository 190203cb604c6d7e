module "a" {
  source = "./a"
  count  = 2
  slot   = ["a", "b"][count.index]
}
