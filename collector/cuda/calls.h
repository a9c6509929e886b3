/* The program's calls to the driver, through which the CUDA runtime's calls pass too: who launched
 * what and when, and how long threads were blocked. */
#ifndef RANKSKEW_CUDA_CALLS_H
#define RANKSKEW_CUDA_CALLS_H

#include "collector/cuda/client.h"

CUptiResult calls_enable(CUpti_SubscriberHandle subscriber);

/* The entry of a call gets one of the first two. `is_lost`: its work should have been recorded. */
void calls_enter(CUpti_CallbackId id, const CUpti_CallbackData *call);
void calls_pass(CUpti_CallbackId id, const CUpti_CallbackData *call, bool is_lost);
void calls_leave(CUpti_CallbackId id, const CUpti_CallbackData *call);

/* Ends the calling thread's wait, if it has one. Until then its MPI calls and regions count as part
 * of the wait, so this must be called where the call's return will not be seen. */
void calls_end_wait(void);

/* Says that the thread's open launch is slow for another reason than the GPU. */
void calls_note_host_work(void);

/* Whether any thread is in a call for which a wait has been begun. */
bool calls_are_waiting(void);

#endif
