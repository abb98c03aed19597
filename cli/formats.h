// Telling files of other formats from raw bytes, which any file would otherwise pass for.
#ifndef PLAIT_CLI_FORMATS_H
#define PLAIT_CLI_FORMATS_H

#include "bytes.h"

// Fails where the name or the contents show another format. A name that ends in .raw is taken at its word.
void formats_require_raw_input(const char *path, const bytes *contents, const plait_binding_info *variable);

// Fails where the name promises another format.
void formats_require_raw_output(const char *path);

#endif
