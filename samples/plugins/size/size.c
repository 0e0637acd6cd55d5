/* A profiler that gives Lox a new function: getMemoryUsage(v), the bytes of all that v reaches. */
#include <search.h>
#include <stdlib.h>

#include <glasslox.h>

const uint32_t glx_plugin_version = GLX_VERSION;

/* The objects found so far: in order, as the walk's queue, and as a set. */
typedef struct {
    glx_handle *queue;
    size_t count, capacity;
    void *set;
} Found;

/* Two handles to one object are equal, so handles can be the set's keys. */
static int compare(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static glx_error add_if_new(Found *found, glx_handle object) {
    if (tfind(object, &found->set, compare)) return GLX_OK;
    if (found->count == found->capacity) {
        size_t capacity = 2 * found->capacity + 16;
        glx_handle *queue = realloc(found->queue, capacity * sizeof(glx_handle));
        if (!queue) return GLX_ERROR_OUT_OF_MEMORY;
        found->queue = queue;
        found->capacity = capacity;
    }
    if (!tsearch(object, &found->set, compare)) return GLX_ERROR_OUT_OF_MEMORY;
    found->queue[found->count++] = object;
    return GLX_OK;
}

/* Adds an object's own bytes to the total, and queues the data that it holds. */
static glx_error visit(const glx_api *glx, Found *found, glx_handle object, uint64_t *total) {
    glx_value value;
    glx_error error = glx->Describe(object, &value);
    if (error) return error;
    *total += value.bytes;
    /* What a class holds is its statics and its methods. */
    if (value.kind == GLX_KIND_CLASS) return GLX_OK;

    size_t count = 0;
    const glx_handle *referents = NULL;
    error = glx->GetReferents(object, &count, &referents);
    for (size_t i = 0; !error && i < count; i++) {
        error = glx->Describe(referents[i], &value);
        if (!error && value.kind != GLX_KIND_CLASS && value.kind != GLX_KIND_METHOD) {
            error = add_if_new(found, referents[i]);
        }
    }
    return error;
}

/* A breadth-first walk, so that a list of a million links needs no stack. */
static const char *get_memory_usage(const glx_api *glx, const glx_handle *args, glx_handle *result,
                                    void *data) {
    (void)data;
    Found found = {0};
    uint64_t total = 0;
    glx_error error = add_if_new(&found, args[0]);
    for (size_t next = 0; !error && next < found.count; next++) {
        error = visit(glx, &found, found.queue[next], &total);
    }
    for (size_t i = 0; i < found.count; i++) tdelete(found.queue[i], &found.set, compare);
    free(found.queue);

    if (!error) error = glx->NewNumber((double)total, result);
    const char *message = NULL;
    if (error) glx->GetErrorText(error, &message);
    return message;
}

static void on_jit_end(const glx_api *glx, const void *event, void *data) {
    (void)event, (void)data;
    glx->AddNative("getMemoryUsage", 1, get_memory_usage, NULL);
    /* Once is enough. */
    glx->SetEventCallback(GLX_EVENT_JIT_END, NULL, NULL);
}

const char *glx_plugin_start(const glx_api *glx, const char *options) {
    if (*options) return "it has no options";
    glx->SetEventCallback(GLX_EVENT_JIT_END, on_jit_end, NULL);
    return NULL;
}
