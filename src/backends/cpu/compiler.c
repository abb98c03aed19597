// The system's C compiler: finding it, and turning C into a shared object with it.
#include "backends/cpu/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"

// Without the preference, Clang splits 512-bit vectors in two.
#ifdef __x86_64__
#define FOR_THIS_PROCESSOR(X) X("-march=native") X("-mprefer-vector-width=512")
#else
#define FOR_THIS_PROCESSOR(X) X("-mcpu=native")
#endif
#define FLAGS(X)                                                                                                       \
    FOR_THIS_PROCESSOR(X)                                                                                              \
    X("-ffp-contract=off") X("-fno-strict-aliasing") X("-fno-math-errno") X("-fPIC") X("-shared") X("-pipe") X("-w")
#define AS_WORD(flag) flag " "
#define AS_ARGUMENT(flag) flag,

const char c_compiler_flags[] = FLAGS(AS_WORD);

// Takes `name` from the folder whose path is `size` bytes long. A relative path is made absolute, since the process
// may move before it compiles.
static bool try_command(const char *folder, int size, const char *name, c_compiler *out_compiler) {
    char here[PATH_MAX] = "";
    bool relative = (size ? folder : name)[0] != '/';
    if (relative && !getcwd(here, sizeof here)) return false;
    char *command = out_compiler->command;
    int length =
        snprintf(command, PATH_MAX, "%s%s%.*s%s%s", here, relative ? "/" : "", size, folder, size ? "/" : "", name);
    return length < PATH_MAX && access(command, X_OK) == 0 && file_identify(command, &out_compiler->file);
}

static bool find_command(const char *name, c_compiler *out_compiler) {
    if (strchr(name, '/')) return try_command("", 0, name, out_compiler);
    const char *folders = secure_getenv("PATH");
    for (const char *next = folders ? folders : "/usr/bin:/bin"; *next; next += *next == ':') {
        int size = (int)strcspn(next, ":");
        if (size && try_command(next, size, name, out_compiler)) return true;
        next += size;
    }
    return false;
}

plait_status c_compiler_find(c_compiler *out_compiler) {
    const char *chosen = secure_getenv("PLAIT_CC");
    if (chosen && !*chosen) chosen = NULL;
    if (find_command(chosen ? chosen : "cc", out_compiler)) return PLAIT_OK;
    if (chosen)
        return error_set(PLAIT_ERROR_NO_DEVICE,
                         "PLAIT_CC is '%s', which is not a program. Fix: set it to a C compiler's name or path, with "
                         "no options, or unset it.",
                         chosen);
    return error_set(PLAIT_ERROR_NO_DEVICE, "there is no C compiler called 'cc' on the PATH. Fix: install gcc or "
                                            "clang, or set PLAIT_CC to a compiler's path.");
}

// A private folder for the files of one compile.
typedef struct workshop {
    const char *level; // of optimisation
    char folder[PATH_MAX];
    char source[PATH_MAX + 16], binary[PATH_MAX + 16], log[PATH_MAX + 16];
} workshop;

static plait_status file_error(const char *verb, const char *path) {
    return error_set(PLAIT_ERROR_COMPILER,
                     "cannot %s '%s' for the C compiler: %s. Fix: set TMPDIR to a folder that you may write and that "
                     "has room.",
                     verb, path, strerror(errno));
}

static plait_status workshop_create(workshop *shop) {
    const char *parent = secure_getenv("TMPDIR");
    if (!parent || !*parent) parent = "/tmp";
    // The "./" keeps a relative path from reading as an option.
    snprintf(shop->folder, sizeof shop->folder, "%s%s/plait-XXXXXX", *parent == '/' ? "" : "./", parent);
    if (!mkdtemp(shop->folder)) return file_error("make a folder in", parent);
    snprintf(shop->source, sizeof shop->source, "%s/kernel.c", shop->folder);
    snprintf(shop->binary, sizeof shop->binary, "%s/kernel.so", shop->folder);
    snprintf(shop->log, sizeof shop->log, "%s/log", shop->folder);
    return PLAIT_OK;
}

static void workshop_remove(const workshop *shop) {
    unlink(shop->source);
    unlink(shop->binary);
    unlink(shop->log);
    rmdir(shop->folder);
}

static plait_status write_source(const char *path, const char *source, size_t size) {
    FILE *file = fopen(path, "we");
    if (!file) return file_error("create", path);
    bool written = fwrite(source, 1, size, file) == size;
    return fclose(file) == 0 && written ? PLAIT_OK : file_error("write", path);
}

// Up to `capacity` bytes from the start of the file.
static size_t read_start(const char *path, void *out_bytes, size_t capacity) {
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    size_t size = fread(out_bytes, 1, capacity, file);
    fclose(file);
    return size;
}

// Starts the compiler with standard streams and signals of its own, whatever the host did to the process's.
// Gives 0 or an errno.
static int start(const c_compiler *compiler, const workshop *shop, pid_t *out_child) {
    const char *arguments[] = {
        compiler->command, shop->level, FLAGS(AS_ARGUMENT) "-o", shop->binary, shop->source, "-lm", NULL};
    posix_spawn_file_actions_t streams;
    posix_spawnattr_t signals;
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(&signals);
    posix_spawnattr_setsigdefault(&signals, &all);
    posix_spawnattr_setsigmask(&signals, &none);
    posix_spawnattr_setflags(&signals, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&streams);
    int error = posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!error) error = posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, shop->log, O_WRONLY | O_CREAT, 0600);
    if (!error) error = posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO);
    if (!error) error = posix_spawn(out_child, compiler->command, &streams, &signals, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&streams);
    posix_spawnattr_destroy(&signals);
    return error;
}

static plait_status report_failure(const c_compiler *compiler, const workshop *shop, int ending) {
    char log[ERROR_CAPACITY / 2], how[48] = "wrote no library";
    log[read_start(shop->log, log, sizeof log - 1)] = 0;
    if (WIFSIGNALED(ending)) snprintf(how, sizeof how, "was ended by signal %d", WTERMSIG(ending));
    if (WIFEXITED(ending) && ending) snprintf(how, sizeof how, "failed with status %d", WEXITSTATUS(ending));
    return error_set(PLAIT_ERROR_COMPILER,
                     "the C compiler '%s' %s:\n%s\nFix: check that it can build a shared library, or set PLAIT_CC to "
                     "a gcc or clang that can; if it refuses the code itself, report that to plait with the kernel.",
                     compiler->command, how, log);
}

static plait_status build(const c_compiler *compiler, const workshop *shop, void **out_binary, size_t *out_size) {
    pid_t child;
    int error = start(compiler, shop, &child);
    if (error)
        return error_set(PLAIT_ERROR_COMPILER,
                         "cannot start the C compiler '%s': %s. Fix: check that it runs, or set PLAIT_CC to another.",
                         compiler->command, strerror(error));
    // A host that ignores SIGCHLD or reaps every child leaves no status, and then the output alone tells.
    int ending = 0;
    while (waitpid(child, &ending, 0) < 0 && errno == EINTR) {
    }
    struct stat file;
    if (ending || stat(shop->binary, &file) != 0 || file.st_size == 0) return report_failure(compiler, shop, ending);

    size_t size = (size_t)file.st_size;
    void *binary = host_allocate(size);
    if (!binary) return error_host_memory(size);
    if (read_start(shop->binary, binary, size) != size) {
        host_free(binary);
        return file_error("read", shop->binary);
    }
    *out_binary = binary;
    *out_size = size;
    return PLAIT_OK;
}

plait_status c_compiler_run(const c_compiler *compiler, const emitted *code, void **out_binary, size_t *out_size) {
    workshop shop = {.level = code->is_large ? "-O1" : "-O2"};
    plait_status status = workshop_create(&shop);
    if (status != PLAIT_OK) return status;
    status = write_source(shop.source, code->source, code->source_size);
    if (status == PLAIT_OK) status = build(compiler, &shop, out_binary, out_size);
    workshop_remove(&shop);
    return status;
}
