// One design's arbiter, which says what it is asked. `PKG` puts the design's prefix on a word.

#include <assert.h>
#include <stdio.h>
#include <string.h>

int64_t next(void);
void put(int64_t number);

// A cell is a bool, an enum or an integer, and this machine has the low bytes first.
#define TAKE(whole, cell) \
    for (size_t at = 0; at < sizeof(whole); at += sizeof(cell)) { \
        int64_t value = next(); \
        memcpy((char *)&(whole) + at, &value, sizeof(cell)); \
    }
#define PUT(whole, cell) \
    for (size_t at = 0; at < sizeof(whole); at += sizeof(cell)) { \
        int64_t value = 0; \
        memcpy(&value, (char *)&(whole) + at, sizeof(cell)); \
        put(value); \
    }

static uint64_t held;

static size_t choose(void *context, const PKG(choice_t) *choice) {
    (void)context;
    printf("choose %d %u %zu ", (int)choice->kind, choice->line, choice->suggested);
    for (size_t rank = 0; rank < choice->count; rank++) { put(PKG(choice_option)(choice, rank)); }
    return (size_t)next();
}

static bool lock(void *context, PKG(locks_t) to_lock, PKG(locks_t) to_write) {
    (void)context;
    printf("lock %lu %lu ", to_lock.words[0], to_write.words[0]);
    return ((to_lock.words[0] | to_write.words[0]) & held) == 0;
}

static void unlock(void *context, PKG(locks_t) variables) {
    (void)context;
    printf("unlock %lu ", variables.words[0]);
}

static void print(void *context, const char *text, size_t length) {
    (void)context;
    fwrite(text, 1, length, stdout);
}

const PKG(arbiter_t) PKG(referee) = {NULL, choose, lock, unlock, NULL, print};
