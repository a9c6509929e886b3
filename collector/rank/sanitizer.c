/* A program built with AddressSanitizer refuses to start behind any preload, unless told that this
 * is fine. Of the functions that the sanitizer watches, we have only dlclose and _exit, and pass
 * both on. */
#include "common/base/base.h"

EXPORTED const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
