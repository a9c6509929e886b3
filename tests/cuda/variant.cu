// Compiled once for each VALUE, which gives modules that differ and hold the same name.
extern "C" __global__ void variant(float *result)
{
    *result = VALUE;
}
