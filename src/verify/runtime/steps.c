/* Preloaded into a build. It hands each run of GCC's preprocessor to steps.sh, since a Makefile usually names `cpp` by an
   absolute path, which no wrapper on the PATH sees. */
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Whether a path such as /usr/bin/x86_64-linux-gnu-cpp-12 is that of a tool. */
static bool is_tool(const char *path, const char *tool) {
    size_t end = strlen(path), length = strlen(tool);
    while (end > 0 && strchr("0123456789.-", path[end - 1]))
        end--;
    return end > length && strchr("/-", path[end - length - 1]) && !strncmp(path + end - length, tool, length);
}

/* glibc gives a constructor the program's arguments. */
__attribute__((constructor)) static void hand_over(int count, char **words) {
    char path[PATH_MAX] = "", *script = getenv("GENACC_STEP_SCRIPT");
    if (!script || count < 1 || readlink("/proc/self/exe", path, sizeof path - 1) < 0)
        return;
    bool is_cpp = is_tool(path, "cpp"), preprocesses = is_cpp;
    if (is_tool(path, "gcc") || is_tool(path, "gfortran"))
        for (int at = 1; at < count; at++)
            preprocesses |= !strcmp(words[at], "-E");
    char **command = preprocesses ? calloc(count + 4, sizeof *command) : NULL;
    if (!command)
        return;
    command[0] = "sh";
    command[1] = script;
    command[2] = is_cpp ? "cpp" : "compiler";
    command[3] = path;
    memcpy(command + 4, words + 1, (count - 1) * sizeof *words);
    /* The script runs the tool itself. */
    unsetenv("GENACC_STEP_SCRIPT");
    execv("/bin/sh", command);
}
