/* The runtime's functions that start a copy, each put in the terms of copies.h. */
#ifndef RANKSKEW_ROCM_COPYFORMS_H
#define RANKSKEW_ROCM_COPYFORMS_H

#include "collector/rocm/table.h"

void copyforms_hook(struct hsa_functions *hooks);

#endif
