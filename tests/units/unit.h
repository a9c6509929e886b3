/* cmocka, with the headers that it expects before it. */
#ifndef RANKSKEW_UNIT_H
#define RANKSKEW_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#endif
