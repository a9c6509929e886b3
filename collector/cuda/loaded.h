/* The CUPTI that is in the process already, however it came there. */
#ifndef RANKSKEW_CUDA_LOADED_H
#define RANKSKEW_CUDA_LOADED_H

/* A handle for dlsym, or NULL. It keeps the library loaded. */
void *loaded_cupti(void);

#endif
