/* A buffer comes from one of three places: from the host's allocator if there is one, else from malloc if it
 * is small, and else from pages that the pool maps. Only that last kind is kept when it is given back, on the
 * list of idle buffers. A header before each buffer tells which kind it is. */
#include "runtime/pool.h"

#include "runtime/fork.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    ALIGNMENT = 64,
    HUGE_PAGE = 2 << 20,
    /* Streams whose addresses agree modulo this period compete for cache sets and look like dependent
     * loads and stores. The step is an odd number of cache lines, so it visits each line of the period. */
    ALIAS_PERIOD = 4096,
    STAGGER_STEP = 17 * ALIGNMENT,
    SLACK_DIVISOR = 4, /* a reused buffer exceeds the request by at most this fraction */
};

/* Lies just before each buffer. */
typedef struct header {
    void *base;
    kn_pool *pool;   /* NULL if `base` is from malloc */
    size_t mapped;   /* all that was taken from the system or the host */
    size_t capacity; /* the bytes that it was first taken for */
    void *attached;  /* a buffer that is given back with it, or NULL */
    TAILQ_ENTRY(header) link;
} header;

_Static_assert(sizeof(header) <= ALIGNMENT, "a header fits in the line before its buffer");

typedef TAILQ_HEAD(header_list, header) header_list;

struct kn_pool {
    kerna_allocator host; /* or zeroed */
    kn_lock lock;
    header_list idle; /* the most recently given comes first */
    size_t idle_bytes, limit;
    atomic_size_t references; /* the owner, and each buffer that is out and not from malloc */
    atomic_size_t mappings;   /* made so far */
};

static size_t round_up(size_t value, size_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

static char *align_up(char *address, size_t alignment) {
    return address + (-(uintptr_t)address & (alignment - 1));
}

static header *place_header(char *base, header fields) {
    header *made = (header *)align_up(base + sizeof(header), ALIGNMENT) - 1;
    *made = fields;
    made->base = base;
    return made;
}

/* Aligned by hand, since aligned_alloc passes over malloc's per-thread cache. */
static header *allocate_small(size_t bytes) {
    char *base = malloc(sizeof(header) + ALIGNMENT + bytes);
    return base ? place_header(base, (header){0}) : NULL;
}

/* The size suits aligned_alloc, and has room to spare for a host that aligns less than it is asked to. */
static header *allocate_from_host(kn_pool *pool, size_t bytes) {
    size_t whole = round_up(sizeof(header) + ALIGNMENT + bytes, ALIGNMENT);
    char *base = pool->host.allocate(pool->host.user, whole, ALIGNMENT);
    return base ? place_header(base, (header){.pool = pool, .mapped = whole}) : NULL;
}

/* A mapping that can hold a huge page is aligned to one, by mapping more and unmapping both ends. */
static char *map_pages(size_t bytes) {
    size_t spare = bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *start = mmap(NULL, bytes + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return NULL;
    if (!spare) return start;
    char *aligned = align_up(start, HUGE_PAGE);
    if (aligned > start) munmap(start, aligned - start);
    munmap(aligned + bytes, spare - (aligned - start));
    madvise(aligned, bytes, MADV_HUGEPAGE);
    return aligned;
}

/* Each new buffer starts at another offset within its first page; see ALIAS_PERIOD. */
static header *map_large(kn_pool *pool, size_t bytes) {
    size_t offset = ALIGNMENT + (atomic_fetch_add(&pool->mappings, 1) + 1) * STAGGER_STEP % ALIAS_PERIOD;
    size_t mapped = round_up(offset + bytes, (size_t)sysconf(_SC_PAGESIZE));
    char *base = map_pages(mapped);
    if (!base) return NULL;
    header *made = (header *)(base + offset) - 1;
    *made = (header){.base = base, .pool = pool, .mapped = mapped, .capacity = bytes};
    return made;
}

static void remove_idle(kn_pool *pool, header *buffer) {
    TAILQ_REMOVE(&pool->idle, buffer, link);
    pool->idle_bytes -= buffer->mapped;
}

static header *reuse(kn_pool *pool, size_t bytes) {
    kn_lock_acquire(&pool->lock);
    header *found = TAILQ_FIRST(&pool->idle);
    while (found && (found->capacity < bytes || found->capacity - bytes > bytes / SLACK_DIVISOR))
        found = TAILQ_NEXT(found, link);
    if (found) remove_idle(pool, found);
    kn_lock_release(&pool->lock);
    return found;
}

/* Evicts the oldest buffers down to `keep` bytes. Unmapping is slow, so it waits until the lock is free. */
static void trim_and_unlock(kn_pool *pool, size_t keep) {
    header_list evicted = TAILQ_HEAD_INITIALIZER(evicted);
    while (pool->idle_bytes > keep) {
        header *oldest = TAILQ_LAST(&pool->idle, header_list);
        remove_idle(pool, oldest);
        TAILQ_INSERT_TAIL(&evicted, oldest, link);
    }
    kn_lock_release(&pool->lock);
    for (header *buffer = TAILQ_FIRST(&evicted), *next = NULL; buffer; buffer = next) {
        next = TAILQ_NEXT(buffer, link);
        munmap(buffer->base, buffer->mapped);
    }
}

static void drop_reference(kn_pool *pool) {
    if (atomic_fetch_sub(&pool->references, 1) > 1) return;
    kn_lock_destroy(&pool->lock);
    free(pool);
}

static header *take_large(kn_pool *pool, size_t bytes) {
    header *taken = reuse(pool, bytes);
    if (!taken) taken = map_large(pool, bytes);
    if (!taken) {
        kn_pool_empty(pool);
        taken = map_large(pool, bytes);
    }
    return taken;
}

static void give_large(kn_pool *pool, header *given) {
    kn_lock_acquire(&pool->lock);
    /* One that can never fit goes in as the oldest, so that it alone is evicted. */
    if (given->mapped > pool->limit)
        TAILQ_INSERT_TAIL(&pool->idle, given, link);
    else
        TAILQ_INSERT_HEAD(&pool->idle, given, link);
    pool->idle_bytes += given->mapped;
    trim_and_unlock(pool, pool->limit);
}

kn_pool *kn_pool_new(size_t limit) {
    kn_pool *pool = malloc(sizeof *pool);
    if (!pool) return NULL;
    *pool = (kn_pool){.limit = limit, .references = 1};
    TAILQ_INIT(&pool->idle);
    kn_lock_init(&pool->lock);
    return pool;
}

kn_pool *kn_pool_over(kerna_allocator allocator) {
    kn_pool *pool = kn_pool_new(0);
    if (pool) pool->host = allocator;
    return pool;
}

void kn_pool_release(kn_pool *pool) {
    if (!pool) return;
    kn_pool_limit(pool, 0);
    drop_reference(pool);
}

static header *take_any(kn_pool *pool, size_t bytes) {
    if (pool->host.allocate) return allocate_from_host(pool, bytes);
    return bytes < KN_POOL_MIN_BYTES ? allocate_small(bytes) : take_large(pool, bytes);
}

void *kn_pool_take(kn_pool *pool, size_t bytes) {
    if (bytes > PTRDIFF_MAX) return NULL;
    header *taken = take_any(pool, bytes);
    if (!taken) return NULL;
    if (taken->pool) atomic_fetch_add(&pool->references, 1);
    return taken + 1;
}

void kn_pool_attach(void *owner, void *buffer) {
    header *last = (header *)owner - 1;
    while (last->attached) last = (header *)last->attached - 1;
    last->attached = buffer;
}

void kn_pool_give(void *buffer) {
    if (!buffer) return;
    header *given = (header *)buffer - 1;
    kn_pool_give(given->attached);
    given->attached = NULL;
    kn_pool *pool = given->pool;
    if (!pool)
        free(given->base);
    else if (pool->host.free)
        pool->host.free(pool->host.user, given->base, given->mapped);
    else
        give_large(pool, given);
    if (pool) drop_reference(pool);
}

void kn_pool_limit(kn_pool *pool, size_t bytes) {
    kn_lock_acquire(&pool->lock);
    pool->limit = bytes;
    trim_and_unlock(pool, bytes);
}

void kn_pool_trim(kn_pool *pool, size_t keep) {
    kn_lock_acquire(&pool->lock);
    trim_and_unlock(pool, keep);
}

void kn_pool_empty(kn_pool *pool) {
    kn_pool_trim(pool, 0);
}

size_t kn_pool_idle_bytes(kn_pool *pool) {
    kn_lock_acquire(&pool->lock);
    size_t bytes = pool->idle_bytes;
    kn_lock_release(&pool->lock);
    return bytes;
}
