// Printing one JSON value to stdout. `key` is NULL for the top value and for an array's items.
#ifndef PLAIT_CLI_JSON_H
#define PLAIT_CLI_JSON_H

#include "program.h"

// `bracket` is one of { [ for opening, and its partner for closing.
void json_open(const char *key, char bracket);
void json_close(char bracket);

// Bytes that are not UTF-8, as a file's name may hold, become U+FFFD.
void json_string(const char *key, const char *value);
void json_integer(const char *key, uint64_t value);
void json_number(const char *key, double value); // null unless it is finite
void json_bool(const char *key, bool value);
void json_triple(const char *key, const uint32_t values[3]);

// Text that is JSON already, such as null.
void json_literal(const char *key, const char *value);

#endif
