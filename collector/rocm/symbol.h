/* ROCm knows a kernel by the symbol of its descriptor, which is the function's with a suffix. */
#ifndef RANKSKEW_ROCM_SYMBOL_H
#define RANKSKEW_ROCM_SYMBOL_H

#include <string.h>

/* Leaves the symbol of the function. */
static inline void symbol_cut_suffix(char *symbol)
{
    char *suffix = strrchr(symbol, '.');
    if (suffix && suffix != symbol && strcmp(suffix, ".kd") == 0)
        *suffix = '\0';
}

#endif
