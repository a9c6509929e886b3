kernel void rankskew_probe(void)
{
}
