/* The thread that has CUPTI deliver its buffers, so that a killed job keeps its kernels. */
#ifndef RANKSKEW_CUDA_FLUSHING_H
#define RANKSKEW_CUDA_FLUSHING_H

void flushing_start(void);

/* Gives unfinished work a second, takes the last records, and counts the rest as lost. It returns
 * in bounded time even if CUPTI never does. */
void flushing_end(void);

/* Ends without a further call to CUPTI. */
void flushing_abandon(void);

#endif
