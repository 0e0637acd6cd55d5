/* Uses every function of glasslox.h, rightly and wrongly, and prints what it is told. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <glasslox.h>

#ifndef VERSION
#define VERSION GLX_VERSION
#endif
const uint32_t glx_plugin_version = VERSION;

#define SAY(...) fprintf(stderr, __VA_ARGS__)
#define EXPECT(wanted, call) expect(wanted, call, #call)
#define OK(call) EXPECT(GLX_OK, call)

static void expect(glx_error wanted, glx_error got, const char *call) {
    if (got == wanted) return;
    SAY("%s gave %d, not %d\n", call, got, wanted);
    exit(1);
}

static void say_registry(size_t count, const glx_extension *all) {
    for (const glx_extension *it = all; it < all + count; it++) {
        SAY("%" PRIu32 " %s: %s", it->index, it->id, it->description);
        for (size_t i = 0; i < it->parameter_count; i++) {
            const glx_parameter *p = &it->parameters[i];
            SAY(" [%s %s %s %s]", p->name, p->kind, p->c_type, p->null_ok ? "true" : "false");
        }
        for (size_t i = 0; i < it->error_count; i++) SAY(" %d", it->errors[i]);
        SAY("\n");
    }
}

/* Keeps its first argument, and then tries to use it. */
static const char *keep(const glx_api *glx, const glx_handle *args, glx_handle *result, void *data) {
    glx_handle *kept = data;
    if (!*kept) {
        *kept = args[0];
        return NULL;
    }
    glx_value value;
    EXPECT(GLX_ERROR_STALE_HANDLE, glx->Describe(*kept, &value));
    *result = *kept;
    return NULL;
}

static const char *inspect(const glx_api *glx, const glx_handle *args, glx_handle *result, void *data) {
    (void)data;
    glx_value value;
    const char *text = NULL;
    uint64_t tag = 0;
    size_t depth = 0, roots = 0;
    const glx_frame *frames = NULL;
    const glx_handle *objects = NULL;
    OK(glx->Describe(args[0], &value));
    OK(glx->GetText(args[0], &text));
    OK(glx->GetTag(args[0], &tag));
    OK(glx->GetStack(9, &depth, &frames));
    OK(glx->GetRoots(&roots, &objects));
    bool is_root = false;
    for (size_t i = 0; i < roots; i++) is_root |= objects[i] == args[0];
    SAY("%s: class '%s', %" PRIu64 " bytes, number %g, tag %" PRIu64 ", root %d,", text,
        value.class_name, value.bytes, value.number, tag, is_root);
    for (size_t i = 0; i < depth; i++) SAY(" %s:%" PRIu32, frames[i].function, frames[i].line);
    SAY("\n");
    if (value.kind == GLX_KIND_NIL) return "nil is not welcome.";
    OK(value.kind == GLX_KIND_NUMBER ? glx->NewBool(true, result) : glx->NewString("seen", result));
    return NULL;
}

static void *ask_from_thread(void *api) {
    bool enabled = false;
    EXPECT(GLX_ERROR_WRONG_PHASE, ((const glx_api *)api)->IsClassUnloadingEnabled(&enabled));
    return NULL;
}

static void on_unload(const glx_api *glx, const void *event, void *data) {
    const glx_class_unload_event *class = event;
    SAY("%s %s of %s:%" PRId64 "\n", (const char *)data, class->name, class->file, class->line);
    OK(glx->SetEventCallback(GLX_EVENT_CLASS_UNLOAD, NULL, NULL));
}

static void on_start(const glx_api *glx, const void *event, void *data) {
    (void)event, (void)data;
    static glx_handle kept;
    bool enabled = false;
    glx_handle value = NULL;
    pthread_t thread;
    OK(glx->IsClassUnloadingEnabled(&enabled));
    SAY("unloading %d\n", enabled);
    OK(glx->SetEventCallback(GLX_EVENT_CLASS_UNLOAD, on_unload, "unloaded"));
    OK(glx->AddNative("keep", 1, keep, &kept));
    OK(glx->AddNative("inspect", 1, inspect, NULL));
    EXPECT(GLX_ERROR_ILLEGAL_ARGUMENT, glx->AddNative("clock", 1, keep, NULL));
    EXPECT(GLX_ERROR_ILLEGAL_ARGUMENT, glx->AddNative("\xff", 1, keep, NULL));
    EXPECT(GLX_ERROR_NULL_POINTER, glx->AddNative("none", 1, NULL, NULL));
    EXPECT(GLX_ERROR_NULL_POINTER, glx->IsClassUnloadingEnabled(NULL));
    EXPECT(GLX_ERROR_NULL_POINTER, glx->SetTag(NULL, 1));
    EXPECT(GLX_ERROR_WRONG_PHASE, glx->SetEventCallback(GLX_EVENT_FREE, on_unload, NULL));
    EXPECT(GLX_ERROR_WRONG_PHASE, glx->NewString("outside a native", &value));
    EXPECT(GLX_ERROR_WRONG_PHASE, glx->GetAllocated(&value));
    if (pthread_create(&thread, NULL, ask_from_thread, (void *)glx)) exit(1);
    pthread_join(thread, NULL);
}

static void on_allocate(const glx_api *glx, const void *event, void *data) {
    (void)data;
    const glx_allocate_event *allocation = event;
    glx_handle object = NULL;
    OK(glx->GetAllocated(&object));
    if (!strcmp(allocation->class_name, "Point")) OK(glx->SetTag(object, (uint64_t)allocation->line));
}

static void on_gc_start(const glx_api *glx, const void *event, void *data) {
    (void)data;
    const glx_gc_start_event *gc = event;
    glx_handle value = NULL;
    EXPECT(GLX_ERROR_DURING_COLLECTION, glx->NewString("during a collection", &value));
    SAY("%s collection: %s\n", gc->kind, gc->cause);
}

static void on_end(const glx_api *glx, const void *event, void *data) {
    (void)data;
    const glx_vm_end_event *end = event;
    size_t count = 0;
    const glx_handle *objects = NULL;
    OK(glx->GetTagged(&count, &objects));
    SAY("%s %" PRId64 ", %zu tagged\n", end->outcome, end->exit_code, count);
}

#ifdef UNBOUND
void no_such_function(void);
void calls_what_is_missing(void) { no_such_function(); }
#endif

const char *glx_plugin_start(const glx_api *glx, const char *options) {
    size_t count = 0;
    const glx_extension *all = NULL;
    const char *text = NULL;
    bool enabled = false;
    if (!strcmp(options, "registry")) {
        OK(glx->GetFunctions(&count, &all));
        say_registry(count, all);
        OK(glx->GetEvents(&count, &all));
        say_registry(count, all);
        return NULL;
    }
    if (*options) return options;
    OK(glx->GetEvents(&count, &all));
    EXPECT(GLX_ERROR_NULL_POINTER, glx->GetEvents(NULL, &all));
    EXPECT(GLX_ERROR_ILLEGAL_ARGUMENT, glx->SetEventCallback((uint32_t)count, on_start, NULL));
    EXPECT(GLX_ERROR_ILLEGAL_ARGUMENT, glx->SetEventCallback(UINT32_MAX, NULL, NULL));
    EXPECT(GLX_ERROR_ILLEGAL_ARGUMENT, glx->GetErrorText(99, &text));
    EXPECT(GLX_ERROR_WRONG_PHASE, glx->IsClassUnloadingEnabled(&enabled));
    OK(glx->GetErrorText(GLX_ERROR_NULL_POINTER, &text));
    SAY("%s\n", text);
    OK(glx->SetEventCallback(GLX_EVENT_VM_START, on_start, NULL));
    OK(glx->SetEventCallback(GLX_EVENT_ALLOCATE, on_allocate, NULL));
    OK(glx->SetEventCallback(GLX_EVENT_GC_START, on_gc_start, NULL));
    OK(glx->SetEventCallback(GLX_EVENT_VM_END, on_end, NULL));
    return NULL;
}
