/* Stages a handler of SIGTERM that calls exit, at the worst moment. */
#ifndef TESTS_INTERRUPTION_H
#define TESTS_INTERRUPTION_H

/* The signal comes once rankskew has taken that many more locks on the calling thread. */
void interruption_arm(long locks);

#endif
