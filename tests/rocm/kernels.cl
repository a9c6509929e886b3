/* Compiled once as NAME=first and once as NAME=other, into code objects of equal layout. */
kernel void NAME(global int *out)
{
    out[__builtin_amdgcn_workitem_id_x()] = 42;
}

kernel void hungry(global int *out, long index, long other_index)
{
    volatile local int shared[256];
    volatile int scratch[64];
    shared[index] = 1;
    scratch[index] = shared[other_index];
    out[0] = scratch[other_index];
    __asm__ volatile("" ::: "v36", "s40");
}
