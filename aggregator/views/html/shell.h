/* One self-contained HTML file: the shared style and scripts, a document, and a view of it. */
#ifndef RANKSKEW_SHELL_H
#define RANKSKEW_SHELL_H

#include "common/base/error.h"

#include <jansson.h>

/* Views, which the build makes from web/. A view gets its document from frame.js. */
extern const unsigned char web_report[], web_compare[], web_fleet[];

/* A failure leaves `path` as it was; see views/shared/target.h. */
bool shell_write(const char *path, const unsigned char *view, const json_t *document,
                 struct error *error);

#endif
