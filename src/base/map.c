// A hash table from byte strings to pointers, in an arena.
#include "base/map.h"

#include <string.h>

#include "base/hash.h"

typedef struct map_entry {
    struct map_entry *next;
    void *value;
    uint64_t hash;
    size_t size;
    char key[];
} map_entry;

static map_entry *find(const map *table, uint64_t hash, const void *key, size_t size) {
    map_entry *entry = table->bucket_count ? table->buckets[hash & (table->bucket_count - 1)] : NULL;
    while (entry && (entry->hash != hash || entry->size != size || memcmp(entry->key, key, size) != 0))
        entry = entry->next;
    return entry;
}

static void link_entry(map *table, map_entry *entry) {
    map_entry **bucket = &table->buckets[entry->hash & (table->bucket_count - 1)];
    entry->next = *bucket;
    *bucket = entry;
}

static void grow(map *table) {
    map old = *table;
    size_t bucket_count = old.bucket_count ? old.bucket_count * 2 : 16;
    table->buckets = ARENA_NEW(table->memory, map_entry *, bucket_count);
    table->bucket_count = bucket_count;
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (map_entry *entry = old.buckets[i], *next; entry; entry = next) {
            next = entry->next;
            link_entry(table, entry);
        }
    }
}

void *map_find(const map *table, const void *key, size_t size) {
    map_entry *entry = find(table, hash_bytes(0, key, size), key, size);
    return entry ? entry->value : NULL;
}

void **map_slot(map *table, const void *key, size_t size) {
    uint64_t hash = hash_bytes(0, key, size);
    map_entry *entry = find(table, hash, key, size);
    if (entry) return &entry->value;
    if (table->count >= table->bucket_count) grow(table);
    entry = arena_allocate(table->memory, 1, sizeof *entry + size);
    entry->hash = hash;
    entry->size = size;
    memcpy(entry->key, key, size);
    link_entry(table, entry);
    table->count++;
    return &entry->value;
}
