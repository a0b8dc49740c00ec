/* Stands before a real driver, counts its handles, and fails one call. A list of `FUNCTION` lines is appended.
 *
 * Every argument and result of the drivers fits an integer register or a stack word, so one signature forwards all. */

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PARAMETERS \
    intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f, intptr_t g, intptr_t h, intptr_t i, \
    intptr_t j, intptr_t k, intptr_t l, intptr_t m, intptr_t n
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n

static void *driver, *compiler;
static atomic_long countdown, handles;
static const char *_Atomic failed;

/* The `nth` call from now fails. Returns the function that failed since the last time, if one did. */
const char *shim_arm(long nth) {
    countdown = nth;
    return atomic_exchange(&failed, NULL);
}

long shim_handles(void) { return handles; }

__attribute__((constructor)) static void begin(void) {
    const char *nth = getenv("SHIM_FAIL");
    countdown = nth ? atol(nth) : 0;
    driver = dlopen(REAL_DRIVER, RTLD_NOW);
#ifdef REAL_COMPILER
    compiler = dlopen(REAL_COMPILER, RTLD_NOW);
#endif
}

static intptr_t forward(const char *name, int change, int output, int status, PARAMETERS);

/* CAL gives its extensions' functions from another, so those are replaced there. */
static intptr_t pin(PARAMETERS) { return forward("calResCreate1D", 1, 0, 0, ARGUMENTS); }
static intptr_t wait_for(PARAMETERS) { return forward("calCtxWaitForEvents", 0, 0, 0, ARGUMENTS); }
static struct {
    const char *name;
    void *own, *real;
} extensions[] = {{"calResCreate1D", pin}, {"calCtxWaitForEvents", wait_for}, {0}};

static void replace(const char *name, void **address) {
    for (int n = 0; extensions[n].name; n++)
        if (!strcmp(name, extensions[n].name)) {
            extensions[n].real = *address;
            *address = extensions[n].own;
        }
}

static void *find(const char *name) {
    for (int n = 0; extensions[n].name; n++)
        if (!strcmp(name, extensions[n].name)) return extensions[n].real;
    return dlsym(strncmp(name, "calcl", 5) ? driver : compiler, name);
}

/* `change` is the handles that a call makes, or with `output`, makes if that argument is not null. `status` is the
 * argument that takes the status, if the result does not. Positions count from 1. */
static intptr_t forward(const char *name, int change, int output, int status, PARAMETERS) {
    intptr_t arguments[] = {0, ARGUMENTS}, result = 0;
    /* CAL says that a shader lacks a name by failing, and that answer is no call to fail. */
    if (!strcmp(name, "calModuleGetName") && (int)(result = ((intptr_t (*)(PARAMETERS))find(name))(ARGUMENTS))) return result;
    /* CAL's text for an error is a result, and no status. */
    int fails = !(compiler && strstr(name, "ErrorString")) && countdown-- == 1;
    /* A release that is reported as failed still happens: nothing could be done about one that did not. */
    if (!fails || change < 0) {
        intptr_t (*real)(PARAMETERS) = find(name);
        if (!real) return FAILURE;
        result = real(ARGUMENTS);
        if ((status ? result != 0 : (int)result == 0) && (!output || arguments[output])) handles += change;
        if (!strcmp(name, "calExtGetProc")) replace((const char *)c, (void **)a);
        /* Keeping CUDA's context saves making it anew for each call that is to fail. */
        if (!strcmp(name, "cuDevicePrimaryCtxRetain")) real(ARGUMENTS);
    }
    if (!fails) return result;
    failed = name;
    if (status && arguments[status]) *(int *)arguments[status] = FAILURE;
    return status ? 0 : FAILURE;
}

#define FUNCTION(name, change, output, status) \
    intptr_t name(PARAMETERS) { return forward(#name, change, output, status, ARGUMENTS); }
