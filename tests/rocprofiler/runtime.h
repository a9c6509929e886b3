/* Plays what the GPU runtime would tell the stand-in. Each thread has its own code object, its own
 * unfinished kernels and its own allocation. Arguments are the words after a step's name. */
#ifndef STANDIN_RUNTIME_H
#define STANDIN_RUNTIME_H

void runtime_init(char **words);
void runtime_shut_down(char **words);

/* AGENT PATH memory|file|unmapped|twice. The object has one kernel, named "kernel_ID.kd". */
void runtime_load(char **words);
void runtime_unload(char **words);

/* AGENT QUEUE COUNT. A kernel's grid is its dispatch id by 2 by 3. */
void runtime_launch(char **words);

/* oldest|newest|all|silently. The last ends the oldest, and tells no tool. */
void runtime_finish(char **words);

/* SOURCE DESTINATION BYTES */
void runtime_copy(char **words);

/* AGENT DIRECTION BYTES, with a number of hsa_amd_copy_direction_t. */
void runtime_copy_rectangle(char **words);

/* AGENT BYTES. Every allocation of a thread has the same address. */
void runtime_allocate(char **words);
void runtime_free(char **words);

/* one|change|any|store. The last is a call that does not wait. */
void runtime_wait(char **words);

/* push|pop|start|mark [NAME] */
void runtime_roctx(char **words);

/* FUNCTION */
void runtime_rccl(char **words);

#endif
