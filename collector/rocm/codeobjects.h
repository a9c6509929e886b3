/* Records code objects. One counts as loaded once its executable is frozen, which puts it on the
 * GPU, and as unloaded when the executable is destroyed or the runtime shuts down. */
#ifndef RANKSKEW_ROCM_CODEOBJECTS_H
#define RANKSKEW_ROCM_CODEOBJECTS_H

#include "collector/rocm/table.h"

void codeobjects_hook(struct hsa_functions *hooks);
bool codeobjects_start(void);
void codeobjects_reset(void);

#endif
