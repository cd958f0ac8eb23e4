/* SHA-256, which names and checks the entries of the disk cache. */
#ifndef LW_BACKEND_C_DIGEST_H
#define LW_BACKEND_C_DIGEST_H

#include "base/files.h"

enum { DIGEST_LENGTH = 64 };

/* In hexadecimal, in scratch(). */
const char *digest(blob message);

#endif
