/* A text as a cell of CSV: quoted, and never to be taken for a formula. */
#ifndef RANKSKEW_CSVTEXT_H
#define RANKSKEW_CSVTEXT_H

#include <stdio.h>

/* An empty text leaves the cell empty. */
void csvtext_print(FILE *stream, const char *text);

#endif
