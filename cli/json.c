// Printing JSON.
#include "json.h"

#include <math.h>

static int depth;
static bool is_first = true;

void json_literal(const char *key, const char *value) {
    if (depth > 0) printf("%s\n%*s", is_first ? "" : ",", 2 * depth, "");
    if (key) printf("\"%s\": ", key);
    fputs(value, stdout);
    is_first = false;
}

void json_open(const char *key, char bracket) {
    json_literal(key, (char[]){bracket, '\0'});
    depth++;
    is_first = true;
}

void json_close(char bracket) {
    depth--;
    if (!is_first) printf("\n%*s", 2 * depth, "");
    printf("%c%s", bracket, depth ? "" : "\n");
    is_first = false;
}

// The bytes of the well-formed UTF-8 sequence at `at`, or 0.
static size_t character_size(const unsigned char *at) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (at[0] < 0x80) return 1;
    if (at[0] < 0xC0 || at[0] > 0xF4) return 0;
    size_t size = 2 + (at[0] >= 0xE0) + (at[0] >= 0xF0);
    uint32_t code = at[0] & 0x7Fu >> size;
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xC0) != 0x80) return 0;
        code = code << 6 | (at[i] & 0x3Fu);
    }
    return code < least[size] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF) ? 0 : size;
}

void json_string(const char *key, const char *value) {
    json_literal(key, "\"");
    for (const unsigned char *at = (const unsigned char *)value; *at;) {
        size_t size = character_size(at);
        if (*at == '"' || *at == '\\' || *at == '\n')
            printf("\\%c", *at == '\n' ? 'n' : *at);
        else if (*at < ' ' || size == 0)
            printf("\\u%04x", size ? *at : 0xFFFD);
        else
            fwrite(at, 1, size, stdout);
        at += size ? size : 1;
    }
    putchar('"');
}

void json_integer(const char *key, uint64_t value) {
    json_literal(key, "");
    printf("%" PRIu64, value);
}

void json_number(const char *key, double value) {
    json_literal(key, isfinite(value) ? "" : "null");
    if (isfinite(value)) printf("%.6g", value);
}

void json_bool(const char *key, bool value) {
    json_literal(key, value ? "true" : "false");
}

void json_triple(const char *key, const uint32_t values[3]) {
    json_literal(key, "");
    printf("[%u, %u, %u]", values[0], values[1], values[2]);
}
